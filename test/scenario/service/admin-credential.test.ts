import { expect, it } from '@jest/globals';
import { AKS_AUDIENCE } from '../../../emulator/azure/identity.js';
import { clusterProfile } from '../../../emulator/azure/profile.js';
import { kubeconfig } from '../../../emulator/azure/resources.js';
import { holdsCredential, loadKubeconfig } from '../../../shared/kubernetes/connection.js';
import { aDeployment } from '../../support/objects.js';
import { aScene, MINUTE } from '../../support/scene.js';

const { resourceId } = clusterProfile({ name: 'demo' }, 'eastus');

async function withoutEntra(entry = {}, settings = {}) {
  const scene = await aScene({
    clusters: [{ name: 'demo', entraIntegration: false }],
    settings: {
      JOINER_CLUSTERS: JSON.stringify([{ name: 'demo', resourceId, mode: 'active', ...entry }]),
      ...settings,
    },
  });
  scene.kubernetes.apply(aDeployment({ replicas: 1 }));
  const identityCheck = async () =>
    (await scene.world.http('GET', '/api/clusters/demo/preflight')).body.joiner.checks.find(
      ({ code }) => code === 'Identity',
    );
  return { ...scene, identityCheck };
}

it('does not use the admin credential of a cluster without Entra, says so, and starts once Entra is on', async () => {
  const { world, azure, identityCheck, untilRunning } = await withoutEntra();
  await world.run(2 * MINUTE);

  expect(azure.journal).toEqual([]);
  expect(world.azure.requests.listCredentials).toBeLessThanOrEqual(3);
  const status = JSON.stringify((await world.http('GET', '/api/clusters/demo')).body);
  expect(status).toMatch(/is cluster admin.*JOINER_KUBECONFIG_DEMO.*acceptAdminCredential/);
  expect(await identityCheck()).toMatchObject({ status: 'fail', fix: expect.stringMatching('acceptAdminCredential') });

  azure.profile.features.entraIntegration = true;
  await untilRunning(1);
});

it('uses it once the operator has accepted it, and preflight warns', async () => {
  const { untilRunning, identityCheck } = await withoutEntra({ acceptAdminCredential: true });
  await untilRunning(1);
  expect(await identityCheck()).toMatchObject({ status: 'warning', message: expect.stringMatching('cluster admin') });
});

it('uses the token of a kubeconfig in its settings, and asks AKS for none', async () => {
  const twin = await withoutEntra();
  const given = kubeconfig(twin.azure, { token: twin.world.azure.identity.token(AKS_AUDIENCE) });
  await twin.world.stop();
  const { world, untilRunning, identityCheck } = await withoutEntra({}, { JOINER_KUBECONFIG_DEMO: given });
  await untilRunning(1);
  expect(await identityCheck()).toMatchObject({ status: 'pass' });
  expect(world.azure.requests.listCredentials).toBeUndefined();
});

it.each([
  [{ token: 'secret' }, true],
  [{ 'client-certificate-data': 'Y2VydA==', 'client-key-data': 'a2V5' }, true],
  [{ exec: { command: 'kubelogin' } }, false],
])('a kubeconfig with %j holds a credential: %s', (user, expected) => {
  const cluster = {
    profile: { name: 'demo' },
    controlPlane: { server: 'https://demo.test', certificateAuthority: '' },
  };
  expect(holdsCredential(loadKubeconfig(kubeconfig(cluster, user)))).toBe(expected);
});
