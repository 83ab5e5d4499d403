// What the product relies on in an engine, shown by small orchestrations of the suite's own.
import * as df from 'durable-functions';
import { findInstance } from '../../../functions/durable.js';
import hostJson from '../../../host.json' with { type: 'json' };
import { Flow } from '../../../orchestrations/flow.js';
import { callActivity } from '../../../orchestrations/steps/poll/orchestrator.js';
import type { Rig } from './rig.js';

const ORCHESTRATORS = {
  *waiting(durable) {
    return yield durable.waitForExternalEvent('go');
  },
  *starting(durable) {
    const flow = new Flow(durable, 'none');
    yield* flow.start([flow.child('waiting', {})], 2000);
    durable.setCustomStatus(yield durable.callActivity('echo', { after: 'the timer' }));
    return 'over';
  },
  *outrun(durable) {
    const flow = new Flow(durable, 'none');
    yield* flow.start([flow.child('versioned', {})], 5000);
    const results = [yield durable.callActivity('echo', { step: 1 })];
    yield* flow.sleep(7000);
    return [...results, yield durable.callActivity('echo', { step: 2 })];
  },
  *napping(durable) {
    const flow = new Flow(durable, 'none');
    const startMs = flow.nowMs();
    yield* flow.sleep(3000);
    return { sleptMs: flow.nowMs() - startMs };
  },
  *counting(durable) {
    const { count } = yield durable.callActivity('echo', durable.getInput());
    return count < 2 ? durable.continueAsNew({ count: count + 1 }) : { count, version: durable.version };
  },
  *parent(durable) {
    return yield durable.callSubOrchestrator('counting', { count: 0 }, `${durable.instanceId}.0`);
  },
  *versioned(durable) {
    return yield durable.callActivity('echo', { version: durable.version });
  },
  *echoing(durable) {
    return yield durable.callActivity('echo', durable.getInput());
  },
  *catching(durable) {
    return yield* callActivity(durable, 'fail', {});
  },
  *failing(durable) {
    yield durable.callActivity('echo', {});
    throw new Error('out of time');
  },
};

export function registerFacts(): void {
  df.app.activity('echo', { handler: (input) => input });
  df.app.activity('fail', { handler: () => Promise.reject(new Error('boom')) });
  for (const [name, steps] of Object.entries(ORCHESTRATORS)) df.app.orchestration(name, (context) => steps(context.df));
}

export function statusWhen({ client, until }: Rig, id: string, holds: (status) => unknown) {
  return until(async () => {
    const status = await findInstance(client, id);
    return status && holds(status) && status;
  }, 1000);
}

export const ended = (rig: Rig, id: string) =>
  statusWhen(rig, id, ({ runtimeStatus }) => !['Pending', 'Running'].includes(runtimeStatus));
export const running = (rig: Rig, id: string) =>
  statusWhen(rig, id, ({ runtimeStatus }) => runtimeStatus === 'Running');
const run = async (rig: Rig, name: string, options = {}) => ended(rig, await rig.client.startNew(name, options));
const { defaultVersion } = hostJson.extensions.durableTask;

export const FACTS: Record<string, (rig: Rig) => Promise<void>> = {
  async 'reports an unknown instance in words that the app knows'({ client }) {
    expect(await findInstance(client, 'nobody')).toBeUndefined();
    expect(await client.purgeInstanceHistory('nobody')).toEqual({ instancesDeleted: 0 });
  },

  async 'refuses to start a live id, and starts an ended one afresh'(rig) {
    const start = (name: string) => rig.client.startNew(name, { instanceId: 'taken', input: { name } });
    await start('waiting');
    await running(rig, 'taken');
    await expect(start('echoing')).rejects.toThrow('already exists');
    await rig.client.raiseEvent('taken', 'go', { first: true });
    expect(await ended(rig, 'taken')).toMatchObject({ name: 'waiting', output: { first: true } });

    await start('echoing');
    const again = await statusWhen(rig, 'taken', ({ name, output }) => name === 'echoing' && output);
    expect(again.output).toEqual({ name: 'echoing' });
  },

  async 'goes on past a child that lost to the timer, and ends only after that child'(rig) {
    const id = await rig.client.startNew('starting', { instanceId: 'starting' });
    const { customStatus } = await statusWhen(rig, id, (status) => status.customStatus);
    await rig.wait(5000);
    expect([customStatus, (await rig.client.getStatus(id)).runtimeStatus]).toEqual([{ after: 'the timer' }, 'Running']);

    await rig.client.raiseEvent(`${id}.0`, 'go', {});
    expect(await ended(rig, id)).toMatchObject({ runtimeStatus: 'Completed', output: 'over' });
  },

  async 'keeps results apart when a timer that lost to a child fires later'(rig) {
    expect((await run(rig, 'outrun', { instanceId: 'outrun' })).output).toEqual([{ step: 1 }, { step: 2 }]);
  },

  async 'fires a timer no more than a second early'(rig) {
    expect((await run(rig, 'napping')).output.sleptMs).toBeGreaterThanOrEqual(2000);
  },

  async 'answers the parent of a child that continued as new'(rig) {
    expect((await run(rig, 'parent')).output).toEqual({ count: 2, version: defaultVersion });
  },

  async "stamps host.json's version, and leaves a newer one pending"(rig) {
    const newer = await rig.client.startNew('versioned', { version: '99.0' });
    expect((await run(rig, 'versioned')).output).toEqual({ version: defaultVersion });
    await rig.wait(5000);
    expect((await rig.client.getStatus(newer)).runtimeStatus).toBe('Pending');
  },

  async 'carries values to an activity and back unchanged'(rig) {
    const input = { atMs: 1_767_571_200_123, share: 0.1, none: null, list: [[], {}], text: 'né "1"', digits: '007' };
    expect((await run(rig, 'echoing', { input })).output).toEqual(input);
  },

  async 'carries a value that is too large for a queue message'(rig) {
    const input = { nodes: Array.from({ length: 5000 }, (_, serial) => `aks-pool-vmss${serial}`) };
    expect((await run(rig, 'echoing', { input })).output).toEqual(input);
  },

  async "turns an activity's failure into a wait"(rig) {
    expect((await run(rig, 'catching')).output).toMatchObject({ kind: 'Wait', error: expect.stringContaining('boom') });
  },

  async 'fails an orchestration that throws, with its message'(rig) {
    const output = "Orchestrator function 'failing' failed: out of time";
    expect(await run(rig, 'failing')).toMatchObject({ runtimeStatus: 'Failed', output });
  },

  async 'terminates an instance, with the reason'(rig) {
    const id = await rig.client.startNew('waiting');
    await running(rig, id);
    await rig.client.terminate(id, 'enough');
    expect(await ended(rig, id)).toMatchObject({ runtimeStatus: 'Terminated', output: 'enough' });
  },
};
