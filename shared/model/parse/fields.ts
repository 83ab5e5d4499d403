import { z } from 'zod';
import { notOneOf, quote } from './suggest.js';

/** What a schema says beyond validity. The review turns these into warnings, and the CRDs show some. */
interface Remarks {
  /** On a mapping: valid keys that Joiner has no use for. Any key beyond these and its own is reported. */
  readonly otherKeys?: ReadonlySet<string>;
  /** Gives a warning for a value, or nothing. */
  readonly warning?: (value: unknown) => string | undefined;
  readonly intOrString?: boolean;
  /** A field that is known only to be refused with a reason. The CRDs leave it out. */
  readonly refused?: boolean;
}

export const remarks = new WeakMap<z.core.$ZodType, Remarks>();

export function remarked<Schema extends z.ZodType>(schema: Schema, remark: Remarks): Schema {
  const copy = schema.clone();
  remarks.set(copy, { ...remarks.get(schema), ...remark });
  return copy;
}

/** A mapping whose unknown keys are reported. `otherKeys` is separated by spaces. */
export function mapping<Shape extends z.ZodRawShape>(shape: Shape, otherKeys = ''): z.ZodObject<Shape> {
  return remarked(z.object(shape), { otherKeys: new Set(otherKeys.split(/\s+/).filter(Boolean)) });
}

export function withWarning<Schema extends z.ZodType>(
  schema: Schema,
  message: string,
): z.ZodOptional<z.ZodNullable<Schema>> {
  return remarked(schema, { warning: () => message }).nullish();
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The fields of a mapping. Any other value has none. */
export function fieldsOf(value: unknown): Record<string, unknown> {
  return isRecord(value) ? value : {};
}

/** Drops what is null or an empty mapping, at any depth, so that writing those changes no agent pool's key. */
export function withoutBlanks<Settings>(written: object): Settings | undefined {
  const kept = Object.entries(written)
    .map(([key, value]) => [key, isRecord(value) ? withoutBlanks(value) : value])
    .filter(([, value]) => value !== undefined && value !== null);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

export function complain(context: z.core.$RefinementCtx, message: string, ...path: PropertyKey[]): never {
  context.issues.push({ code: 'custom', message, path, input: context.value });
  return z.NEVER;
}

/** Turns an unquoted 16 or true in YAML back into text. A fraction is refused, as 1.10 has already become 1.1. */
function asText(value: unknown): unknown {
  return typeof value === 'boolean' || Number.isSafeInteger(value) ? String(value) : value;
}

export const text = remarked(z.preprocess(asText, z.string()), { intOrString: true });

export const name = z.preprocess(asText, z.string().min(1, 'must not be empty').max(253));

export const optionalText = z.string().nullish();

export const count = z.int().min(0);

export const countOrPercentage = text
  .refine((value) => /^\d{1,10}%?$/.test(value), 'must be a whole number or a percentage such as 50%')
  .transform((value) => (value.endsWith('%') ? value : Number(value)))
  .nullish();

const labelValue = z.preprocess((value) => asText(value ?? ''), z.string());

export const labels = z.record(z.string(), labelValue).nullish();

/** Milliseconds since the epoch. The Kubernetes client hands over dates, files hold text. */
export const timestamp = z
  .unknown()
  .transform((value, context) => {
    const ms = value instanceof Date ? value.getTime() : Date.parse(typeof value === 'string' ? value : '');
    return Number.isNaN(ms) ? complain(context, `${quote(value)} is not a time such as 2025-01-31T09:00:00Z`) : ms;
  })
  .nullish();

export function oneOf<const Choice extends string>(choices: readonly Choice[]): z.ZodType<Choice> {
  return z.enum(choices, {
    error: ({ input }) => (typeof input === 'string' ? notOneOf(input, choices.filter(Boolean)) : undefined),
  });
}

/** Like `oneOf`, but another letter case or an older name passes with a warning. */
export function spelledAs<const Choice extends string>(
  choices: readonly Choice[],
  olderNames: Readonly<Record<string, Choice>> = {},
): z.ZodType<Choice> {
  const spellings = [...choices.map((choice) => [choice, choice] as const), ...Object.entries(olderNames)];
  const byLowerCase = new Map(spellings.map(([spelling, choice]) => [spelling.toLowerCase(), choice]));
  const respell = (value: unknown): unknown =>
    (typeof value === 'string' && byLowerCase.get(value.toLowerCase())) || value;
  return remarked(z.preprocess(respell, oneOf(choices)), {
    warning: (value) => (respell(value) === value ? undefined : readAs(value, respell(value))),
  });
}

export function readAs(written: unknown, meant: unknown): string {
  return `${quote(written)} is read as ${quote(meant)}, which is today's spelling`;
}

export const metadata = z.object({
  name,
  namespace: text.nullish(),
  uid: text.nullish(),
  resourceVersion: text.nullish(),
  generation: count.nullish(),
  labels,
  annotations: labels,
  finalizers: z.array(z.string()).nullish(),
  ownerReferences: z.array(z.object({ kind: z.string(), name, controller: z.boolean().nullish() })).nullish(),
  creationTimestamp: timestamp,
  deletionTimestamp: timestamp,
});

export type Metadata = z.output<typeof metadata>;

export function namespaceOf({ namespace }: Metadata): string {
  return namespace || 'default';
}

export function ownerIn({ ownerReferences }: Metadata): { kind: string; name: string } | undefined {
  const owner = ownerReferences?.find(({ controller }) => controller) ?? ownerReferences?.[0];
  return owner && { kind: owner.kind, name: owner.name };
}

export const conditions = z
  .array(
    z.object({
      type: z.string(),
      status: text.nullish(),
      reason: z.string().nullish(),
      message: text.nullish(),
      lastTransitionTime: timestamp,
    }),
  )
  .nullish();

export function isTrue(condition: { status?: string | null } | undefined): boolean {
  return condition?.status?.toLowerCase() === 'true';
}
