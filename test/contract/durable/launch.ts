// Builds the engine, then runs Node with the given arguments. The built app trusts the emulators only through
// NODE_EXTRA_CA_CERTS, which Node reads once as it starts.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loopbackCertificate } from '../../../emulator/serve.js';
import { buildEngine } from './engine-process.js';

buildEngine();
const folder = mkdtempSync(join(tmpdir(), 'joiner-durable-'));
try {
  const certificate = await loopbackCertificate();
  const authority = join(folder, 'ca.pem');
  writeFileSync(authority, certificate.cert);
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: authority, TEST_CERTIFICATE: JSON.stringify(certificate) };
  process.exitCode = spawnSync(process.execPath, process.argv.slice(2), { env, stdio: 'inherit' }).status ?? 1;
} finally {
  rmSync(folder, { recursive: true });
}
