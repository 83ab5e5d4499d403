import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { z } from 'zod';
import { messageOf } from '../../shared/model/errors.js';
import { InputError } from '../exit.js';

const plugin = z.object({
  apiVersion: z.string().default('client.authentication.k8s.io/v1beta1'),
  command: z.string().min(1),
  args: z.array(z.coerce.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.coerce.string() })).nullish(),
  installHint: z.string().nullish(),
  interactiveMode: z.string().nullish(),
});

const answer = z.object({
  status: z.object({
    token: z.string().optional(),
    clientCertificateData: z.string().optional(),
    clientKeyData: z.string().optional(),
    expirationTimestamp: z.string().nullish(),
  }),
});

export type ExecCredential = z.output<typeof answer>['status'];

/** Runs a credential plugin with its stderr shown. The library hides it, and with it kubelogin's device code. */
export async function runExecPlugin(userName: string, exec: unknown): Promise<ExecCredential> {
  const { data, error } = plugin.safeParse(exec);
  if (!data) {
    const [issue] = error.issues;
    throw new InputError(
      `kubeconfig user ${userName}: ${['exec', ...(issue?.path ?? [])].join('.')}: ${issue?.message}`,
    );
  }
  const { apiVersion, command, args, env, installHint, interactiveMode } = data;
  const interactive = process.stdin.isTTY === true && interactiveMode !== 'Never';
  const child = spawn(command, args ?? [], {
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
    env: {
      ...process.env,
      ...Object.fromEntries((env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: 'ExecCredential', spec: { interactive } }),
    },
  });
  const subject = `the kubeconfig's credential plugin ${command}`;
  const [output, [code, signal]] = await Promise.all([text(child.stdout), once(child, 'close')]).catch((cause) => {
    throw new InputError([`${subject} could not be run: ${messageOf(cause)}`, installHint ?? ''].join('\n').trim());
  });
  if (code !== 0) throw new Error(`${subject} ended with ${code ?? signal}`);
  try {
    return answer.parse(JSON.parse(output)).status;
  } catch {
    // The parser's message would quote the output, which may hold a token.
    throw new Error(`${subject} printed no ExecCredential`);
  }
}
