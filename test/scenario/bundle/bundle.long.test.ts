import { execFile } from 'node:child_process';
import { mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { loopbackCertificate } from '../../../emulator/serve.js';

async function runBundle(settings: object) {
  const folder = await mkdtemp(join(tmpdir(), 'joiner-bundle-'));
  try {
    const certificate = await loopbackCertificate();
    await writeFile(join(folder, 'ca.pem'), certificate.cert);
    const env = {
      NODE_EXTRA_CA_CERTS: join(folder, 'ca.pem'),
      TEST_CERTIFICATE: JSON.stringify(certificate),
      TEST_SETTINGS: JSON.stringify(settings),
    };
    const { stdout } = await promisify(execFile)(
      process.execPath,
      ['--import', 'tsx', 'test/scenario/bundle/run-bundle.ts'],
      {
        env,
      },
    );
    return JSON.parse(stdout);
  } finally {
    await rm(folder, { recursive: true });
  }
}

it('is one bundle beside its host.json', async () => {
  expect((await readdir('dist/app')).sort()).toEqual(['host.json', 'index.cjs', 'package.json']);
});

it('starts from its settings alone and takes pending pods to Running', async () => {
  expect(await runBundle({})).toEqual({ running: 3, machines: 1 });
});

it('stops start-up on a wrong setting, naming it and not its value', async () => {
  expect(await runBundle({ JOINER_STORAGE: 'AccountKey=hunter2' })).toEqual({
    error: 'JOINER_STORAGE: expected an https blob service URL or a connection string',
  });
});
