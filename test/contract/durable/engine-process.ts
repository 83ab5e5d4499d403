import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { createInterface } from 'node:readline';

const ARTIFACTS = path.resolve('.cache/durable-engine');
const NO_TELEMETRY = {
  DOTNET_CLI_TELEMETRY_OPTOUT: '1',
  DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE: '1',
  DOTNET_GENERATE_ASPNET_CERTIFICATE: 'false',
  DOTNET_NOLOGO: '1',
  DOTNET_EnableDiagnostics: '0',
};
/** The extension's RPC server has a logger of its own, which would print each request. */
const QUIET_KESTREL = { Logging__LogLevel__Default: 'Warning' };

export function buildEngine(): void {
  const options = ['--configuration', 'Release', '--artifacts-path', ARTIFACTS, '--disable-build-servers'];
  const { error, status, stdout, stderr } = spawnSync(
    'dotnet',
    ['build', 'test/contract/durable/engine', ...options, '-p:RestoreLockedMode=true'],
    { env: { ...process.env, ...NO_TELEMETRY }, encoding: 'utf8' },
  );
  if (error) throw new Error(`The real Durable engine needs the .NET 10 SDK on the PATH: ${error.message}`);
  if (status !== 0) throw new Error(`The Durable engine was not restored and built:\n${stdout}${stderr}`);
}

export interface EngineProcess {
  readonly clientBinding: string;
  kill(): Promise<void>;
}

/** Starts `engine/`. Of this process's environment it gets no more than it needs, so it can find no real account. */
export async function startEngineProcess(settings: object, log: (line: string) => void): Promise<EngineProcess> {
  const { PATH, HOME, DOTNET_ROOT, SystemRoot } = process.env;
  const child = spawn('dotnet', [`${ARTIFACTS}/bin/Engine/release/Engine.dll`], {
    env: { PATH, HOME, DOTNET_ROOT, SystemRoot, ...NO_TELEMETRY, ...QUIET_KESTREL, ...settings },
  });
  const closed = once(child, 'close');
  const lines: string[] = [];
  const clientBinding = await new Promise<string>((resolve, reject) => {
    const read = (line: string) => {
      if (line.startsWith('{"taskHubName"')) return resolve(line);
      lines.push(line);
      log(line);
    };
    for (const stream of [child.stdout, child.stderr]) createInterface(stream).on('line', read);
    closed.then(() => reject(new Error(`The engine ended before it was ready:\n${lines.join('\n')}`)), reject);
  });
  return {
    clientBinding,
    async kill() {
      child.kill('SIGKILL');
      await closed;
    },
  };
}
