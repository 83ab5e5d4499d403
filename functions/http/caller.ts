import type { HttpRequest } from '@azure/functions';
import { z } from 'zod';
import { AUTOMATIC } from '../../shared/state/workflows.js';
import { Refusal } from './route.js';

export const APP_ROLES = { reader: 'Joiner.Reader', operator: 'Joiner.Operator' } as const;
export type Role = keyof typeof APP_ROLES;

export interface Caller {
  /** As the history gives it. */
  readonly name: string;
  readonly roles: readonly string[];
}

/** The caller when Entra is off: a key says nothing about who holds it. */
export const KEY_HOLDER: Caller = { name: 'function key', roles: [APP_ROLES.operator] };

/** A user's sign-in name, or else an application's id. App Service gives some claims long names. */
const NAME_CLAIMS = [
  'preferred_username',
  'upn',
  'http://schemas.xmlsoap.org/ws/2005/05/identity/claims/upn',
  'http://schemas.xmlsoap.org/ws/2005/05/identity/claims/name',
  'oid',
  'http://schemas.microsoft.com/identity/claims/objectidentifier',
  'azp',
  'appid',
];

const principal = z.object({
  name_typ: z.string().optional(),
  role_typ: z.string().optional(),
  claims: z.array(z.object({ typ: z.string(), val: z.string() })),
});

/** Reads the caller from headers that only App Service authentication makes trustworthy: it replaces any that are sent. */
export function signedInCaller({ headers }: HttpRequest): Caller {
  const header = headers.get('x-ms-client-principal');
  if (!header) throw new Refusal(401, 'Entra authentication is on. Sign in, or send a bearer token beside the key.');
  const { claims, name_typ, role_typ } = decode(header);
  const valuesOf = (type?: string): string[] => claims.filter(({ typ }) => typ === type).map(({ val }) => val);
  const names = [
    ...[...NAME_CLAIMS, name_typ].flatMap(valuesOf),
    headers.get('x-ms-client-principal-name'),
    headers.get('x-ms-client-principal-id'),
  ];
  // Joiner's own name is skipped, since a workflow that bears it counts as automatic.
  const name = names.find((each) => each && each !== AUTOMATIC);
  if (!name) throw new Refusal(401, 'The token does not say who is calling.');
  return { name, roles: ['roles', role_typ].flatMap(valuesOf) };
}

export function requireRole({ name, roles }: Caller, role: Role): void {
  const enough = [...new Set([APP_ROLES[role], APP_ROLES.operator])];
  if (enough.some((each) => roles.includes(each))) return;
  throw new Refusal(403, `This needs the app role ${enough.join(' or ')}, which ${name} does not have.`);
}

function decode(header: string): z.output<typeof principal> {
  try {
    return principal.parse(JSON.parse(Buffer.from(header, 'base64').toString()));
  } catch {
    throw new Refusal(401, 'The header x-ms-client-principal cannot be read.');
  }
}
