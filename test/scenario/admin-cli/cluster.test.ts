import { expect, it } from '@jest/globals';
import { loadAll } from 'js-yaml';
import { aDeployment } from '../../support/objects.js';
import { aScene, MINUTE } from '../../support/scene.js';
import { aCluster } from '../disable-nap/support.js';
import { cliOf } from './support.js';

const saying = (text: string | RegExp) =>
  typeof text === 'string' ? expect.stringContaining(text) : expect.stringMatching(text);

it('shows a cluster, explains its pods and nodes, and drains one only once that is confirmed', async () => {
  const { world, kubernetes, nodes, pods, running } = await aCluster('Joiner', { replicas: 1 });
  kubernetes.apply(aDeployment({ name: 'huge', replicas: 1, cpu: 500 }));
  await world.run(MINUTE);
  const joiner = cliOf(world);
  const node = nodes()[0].metadata.name;
  const huge = pods().find(({ spec }) => !spec.nodeName).metadata;

  expect(await joiner('status')).toMatchObject({ code: 0, stdout: saying(/Mode: +active.*Pending:\n.*huge/s) });
  expect((await joiner('nodes')).stdout).toMatch(new RegExp(`${node} +Ready +apps +Joiner +Standard_D2s_v5`));
  expect((await joiner('nodepools')).stdout).toMatch(/apps +active +yes +1 +1 +2 of 64/);
  expect((await joiner('decisions')).stdout).toMatch(/^TIME.*Standard_D2s_v5/s);
  expect((await joiner('report')).stdout).toMatch(/Cost: +\$\d/);
  expect(await joiner('preflight')).toMatchObject({ code: 0, stdout: saying('Joiner can run') });
  expect(await joiner(`explain node/${node}`)).toMatchObject({ code: 0, stdout: saying('Why it stays') });
  for (const line of [`pod ${huge.name} -n ${huge.namespace}`, `po/${huge.namespace}/${huge.name}`]) {
    expect(await joiner(`explain ${line}`)).toMatchObject({ code: 1, stdout: saying('Unschedulable') });
  }
  expect(await joiner('explain node nobody')).toMatchObject({ code: 2, stderr: saying('nobody') });
  expect(await joiner('upgrade')).toMatchObject({ code: 0, stderr: saying('No node is out of date') });
  expect(await joiner('consolidate')).toMatchObject({ code: 0, stderr: saying('No node is worth removing') });
  for (const line of ['upgrade --agent-pool system', 'hardening enable', 'nap enable']) {
    expect(await joiner(`${line} --dry-run`)).toMatchObject({ stdout: saying('Cost an hour') });
  }

  expect(await joiner(`drain ${node}`)).toMatchObject({ code: 2, stderr: saying('--yes') });
  expect(await joiner(`drain ${node}`, { answer: '' })).toMatchObject({
    code: 1,
    stderr: saying(`Remove:\n  ${node}`),
  });
  expect((await joiner('workflows')).stdout).not.toContain('drain');

  const drained = await joiner(`drain ${node} -o json`, { answer: 'y' });

  expect(drained).toMatchObject({ code: 0, stderr: saying('Launching: ') });
  expect(JSON.parse(drained.stdout)).toMatchObject({ type: 'drain', status: 'succeeded' });
  expect(nodes().map(({ metadata }) => metadata.name)).not.toContain(node);
  expect(running()).toHaveLength(1);
});

it('prints the command that accepts a blocker, and pauses, resumes and cancels what it starts', async () => {
  const { world } = await aCluster('NAP', { replicas: 1, defaultNodePools: 'Auto' });
  const joiner = cliOf(world);

  const refused = await joiner('nap -c demo disable --margin 20% --yes');
  const offered = refused.stderr.trim().split('\n  joiner ')[1];

  expect(refused.code).toBe(1);
  expect(offered).toBe('nap disable --cluster demo --yes --margin 20 --accept DefaultNodePools');

  const interrupted = await joiner(offered, { interruptAt: 2 });
  const id = /joiner workflows cancel (\S+) --cluster demo/.exec(interrupted.stderr)![1];

  expect(interrupted.code).toBe(130);
  expect(JSON.parse((await joiner(`workflows get ${id} -o json`)).stdout)).toMatchObject({
    status: 'running',
    options: { marginPercent: 20 },
  });
  expect(loadAll((await joiner('nap backup')).stdout)).toContainEqual(expect.objectContaining({ kind: 'NodePool' }));
  expect((await joiner(`workflows pause ${id}`)).code).toBe(0);
  expect(await joiner(`workflows watch ${id}`)).toMatchObject({ code: 1, stderr: saying(`workflows resume ${id}`) });
  expect((await joiner(`workflows resume ${id} --no-wait`)).stdout).toMatch(/Status: +running/);
  expect(await joiner(`workflows cancel ${id}`)).toMatchObject({ code: 0, stdout: saying('outcome: Undone') });
  expect(await joiner(`workflows cancel ${id}`)).toMatchObject({ code: 1, stderr: saying('has ended') });
});

it('sets the mode of one cluster or of all, and asks only before active', async () => {
  const { world } = await aScene({ clusters: [{ name: 'east' }, { name: 'west' }] });
  const joiner = cliOf(world);
  const modes = async () => JSON.parse((await joiner('mode --all -o json')).stdout).clusters.map(({ mode }) => mode);

  expect(await joiner('mode observe')).toMatchObject({ code: 2, stderr: saying('east, west') });
  expect((await joiner('mode observe --all --dry-run')).stdout).toMatch(/west +active +observe/);
  await joiner('mode provision-only', { env: { JOINER_CLUSTER: 'west' } });
  expect(await modes()).toEqual(['active', 'provision-only']);

  await joiner('mode observe --all');
  expect((await joiner('mode active -c east')).code).toBe(2);
  expect(await modes()).toEqual(['observe', 'observe']);

  await joiner('mode active -c east --yes', { env: { JOINER_CLUSTER: 'west' } });
  expect(await modes()).toEqual(['active', 'observe']);
  expect(await joiner('mode', { env: { JOINER_KEY: 'wrong' } })).toMatchObject({
    code: 2,
    stderr: saying('refused the key in JOINER_KEY'),
  });
});
