import * as df from 'durable-functions';
import fc from 'fast-check';
import type { VirtualClock } from '../../../emulator/clock.js';
import { isNewerVersion } from '../../../emulator/host/durable/instance.js';
import { HOUR, MINUTE, SECOND, startRig } from './rig.js';

type Flow = df.DurableOrchestrationContext;
type Body = (flow: Flow) => Generator<df.Task, unknown, never>;

const DAY = 24 * HOUR;
const timer = (flow: Flow, ms: number) => flow.createTimer(new Date(flow.currentUtcDateTime.getTime() + ms));
const retries = (attempts: number, more = {}) => Object.assign(new df.RetryOptions(SECOND, attempts), more);

function appOf(main: Body, child?: Body) {
  const calls: { name: string; input: unknown; second: number }[] = [];
  const register = (clock: VirtualClock) => {
    const originMs = clock.nowMs();
    const activity = (name: string, run: (input: never) => unknown) =>
      df.app.activity(name, {
        handler: (input: unknown) => {
          calls.push({ name, input, second: Math.round((clock.nowMs() - originMs) / SECOND) });
          return run(input as never);
        },
      });
    activity('echo', (input) => input);
    activity('slow', (ms: number) => clock.sleep(ms).then(() => ms));
    activity('fail', () => Promise.reject(Object.assign(new Error('boom'), { code: 'Lost' })));
    activity('flaky', ({ id, failures }: { id: number; failures: number }) => {
      const attempts = calls.filter((call) => call.name === 'flaky' && (call.input as { id: number }).id === id);
      return attempts.length > failures ? id : Promise.reject(new Error('again'));
    });
    df.app.orchestration('main', (context) => main(context.df) as never);
    if (child) df.app.orchestration('child', (context) => child(context.df) as never);
  };
  return { calls, register };
}

async function rigOf(main: Body, child?: Body) {
  const { calls, register } = appOf(main, child);
  return Object.assign(await startRig(register), { calls });
}

describe('episodes', () => {
  it('writes the history of a two-step run in the order that Azure does', async () => {
    const rig = await rigOf(function* (flow) {
      return [yield flow.callActivity('echo', 1), yield flow.callActivity('echo', 2)];
    });
    await rig.run();
    expect(rig.instance()).toMatchObject({ status: 'Completed', output: [1, 2] });
    expect(rig.instance().history.map((event) => event.EventType)).toEqual([12, 0, 4, 13, 12, 5, 4, 13, 12, 5, 1, 13]);
  });

  it.each([['text'], ['123'], [''], [0], [1.5], [false], [null], [{ a: [1] }]])(
    'carries %j to an activity and back',
    async (value) => {
      const rig = await rigOf(function* (flow) {
        return { back: yield flow.callActivity('echo', flow.getInput<{ value: unknown }>().value) };
      });
      await rig.run(SECOND, { value });
      expect(rig.instance().output).toEqual({ back: value });
    },
  );

  it('fails an instance whose activity throws, and logs both', async () => {
    const rig = await rigOf(function* (flow) {
      yield flow.callActivity('fail');
    });
    await rig.run();
    expect(rig.instance()).toMatchObject({ status: 'Failed', output: expect.stringContaining("'fail' failed: boom") });
    expect(rig.logs.map((entry) => entry.functionName)).toEqual(['fail', 'main']);
  });

  it('stamps the default version, and leaves a newer one pending', async () => {
    const rig = await rigOf(function* (flow) {
      return yield flow.callActivity('echo', flow.version);
    });
    await rig.client.startNew('main', { instanceId: 'newer', version: '2' });
    await rig.run();
    expect([rig.instance().output, rig.instance('newer').status]).toEqual(['1', 'Pending']);
  });

  it.each([
    ['2', '1', true],
    ['10', '9', false],
    ['10.0', '9.0', true],
    ['1', '1', false],
  ])('takes version %s for newer than %s: %s', (version, than, isNewer) => {
    expect(isNewerVersion(version, than)).toBe(isNewer);
  });

  it('slices a ten-day timer in three', async () => {
    const rig = await rigOf(function* (flow) {
      yield timer(flow, 10 * DAY);
      return yield flow.callActivity('echo', 'woke');
    });
    await rig.run(11 * DAY);
    expect(rig.instance().history.filter((event) => event.EventType === 10)).toHaveLength(3);
    expect(rig.calls).toEqual([{ name: 'echo', input: 'woke', second: (10 * DAY) / SECOND }]);
  });

  it.each<[string, (flow: Flow) => df.Task, string]>([
    ['an entity call', (flow) => flow.callEntity(new df.EntityId('a', 'b'), 'get'), 'does not support entities'],
    ['callHttp', (flow) => flow.callHttp({ method: 'GET', url: 'http://127.0.0.1/' }), 'or callHttp'],
    ['an empty Task.all', (flow) => flow.Task.all([]), 'at least one Task'],
    ['an unknown activity', (flow) => flow.callActivity('nope'), 'no such activity'],
    ['an unknown child', (flow) => flow.callSubOrchestrator('nope'), "'nope' doesn't exist"],
    ['a payload over 1 MB', (flow) => flow.callActivity('echo', 'x'.repeat(2 ** 20)), 'larger than 1 MB'],
  ])('fails on %s and says why', async (_title, task, message) => {
    const rig = await rigOf(function* (flow) {
      yield task(flow);
    });
    await rig.run();
    expect(rig.instance()).toMatchObject({ status: 'Failed', output: expect.stringContaining(message) });
  });
});

describe('retries', () => {
  const catching = (options: df.RetryOptions): Body =>
    function* (flow) {
      try {
        return yield flow.callActivityWithRetry('fail', options);
      } catch (error) {
        return yield flow.callActivity('echo', { code: (error as { code?: string }).code ?? 'gone' });
      }
    };

  it('backs off up to the cap, then raises a plain error', async () => {
    const rig = await rigOf(catching(retries(4, { backoffCoefficient: 3, maxRetryIntervalInMilliseconds: 5000 })));
    await rig.run(MINUTE);
    expect(rig.calls.map((call) => call.second)).toEqual([0, 1, 4, 9, 9]);
    expect(rig.instance().output).toEqual({ code: 'gone' });
  });

  it('leaves an instance running for good once a retry timeout expires', async () => {
    const rig = await rigOf(catching(retries(10, { retryTimeoutInMilliseconds: 1500 })));
    await rig.run(DAY);
    expect(rig.instance().status).toBe('Running');
    expect(rig.calls.map((call) => call.name)).toEqual(['fail', 'fail', 'fail']);
  });

  it('counts ids as the library does, for any fan-out of retrying activities', async () => {
    const stages = fc.array(fc.array(fc.nat(3), { minLength: 1, maxLength: 4 }), { minLength: 1, maxLength: 3 });
    const property = fc.asyncProperty(stages, async (plan) => {
      const inputs = plan.map((stage, i) => stage.map((failures, j) => ({ id: i * 10 + j, failures })));
      const rig = await rigOf(function* (flow) {
        const results = [];
        for (const stage of inputs) {
          results.push(
            yield flow.Task.all(stage.map((input) => flow.callActivityWithRetry('flaky', retries(4), input))),
          );
        }
        return results;
      });
      await rig.run(MINUTE);
      expect(rig.instance().output).toEqual(inputs.map((stage) => stage.map(({ id }) => id)));
    });
    await fc.assert(property, { seed: 1, numRuns: 20 });
  });

  it('retries a failed child', async () => {
    const rig = await rigOf(
      function* (flow) {
        return yield flow.callSubOrchestratorWithRetry('child', retries(3), { id: 7, failures: 2 });
      },
      function* (flow) {
        return [yield flow.callActivity('flaky', flow.getInput()), flow.parentInstanceId];
      },
    );
    await rig.run(MINUTE);
    expect(rig.instance().output).toEqual([7, 'main']);
    expect(rig.host.instances().map(({ status }) => status)).toEqual(['Completed', 'Failed', 'Failed', 'Completed']);
  });
});

describe('races and events', () => {
  it('starts the clean-up after a failed Task.all only once the siblings end', async () => {
    const rig = await rigOf(function* (flow) {
      try {
        yield flow.Task.all([flow.callActivity('fail'), flow.callActivity('slow', 50 * SECOND)]);
      } catch {
        yield flow.callActivity('echo', 'clean up');
      }
    });
    await rig.run(MINUTE);
    expect(rig.calls.at(-1)).toEqual({ name: 'echo', input: 'clean up', second: 50 });
  });

  it('gives the clean-up a wrong result when a sibling of the failed task retries', async () => {
    const rig = await rigOf(function* (flow) {
      const sibling = flow.callActivityWithRetry('flaky', retries(3), { id: 1, failures: 1 });
      try {
        return yield flow.Task.all([flow.callActivity('fail'), sibling]);
      } catch {
        return { cleaned: yield flow.callActivity('echo', 'yes') };
      }
    });
    await rig.run(MINUTE);
    expect(rig.instance()).toMatchObject({ status: 'Completed' });
    expect(rig.instance().output).toEqual({});
  });

  it.each([
    { cancel: true, status: 'Completed' },
    { cancel: false, status: 'Running' },
  ])('is $status after an event beats a timer (cancelled: $cancel)', async ({ cancel, status }) => {
    const rig = await rigOf(function* (flow) {
      const [deadline, event] = [timer(flow, HOUR), flow.waitForExternalEvent('go')];
      yield flow.Task.any([deadline, event]);
      if (cancel) deadline.cancel();
      return yield flow.callActivity('echo', event.result);
    });
    await rig.run();
    await rig.client.raiseEvent('main', 'go', 'now');
    await rig.clock.advance(SECOND);
    expect(rig.instance().status).toBe(status);
    await rig.clock.advance(HOUR);
    expect(rig.instance()).toMatchObject({ status: 'Completed', output: 'now' });
  });

  it('queues early events, oldest first', async () => {
    const rig = await rigOf(function* (flow) {
      yield timer(flow, MINUTE);
      return [yield flow.waitForExternalEvent('go'), yield flow.waitForExternalEvent('go')];
    });
    await rig.run();
    for (const value of [1, 2]) await rig.client.raiseEvent('main', 'go', value);
    await rig.clock.advance(MINUTE);
    expect(rig.instance().output).toEqual([1, 2]);
  });

  it('lets a wait that lost a race swallow a later event', async () => {
    const rig = await rigOf(function* (flow) {
      yield flow.Task.any([flow.waitForExternalEvent('go'), timer(flow, SECOND)]);
      yield timer(flow, MINUTE);
      return yield flow.waitForExternalEvent('go');
    });
    await rig.run(10 * SECOND);
    await rig.client.raiseEvent('main', 'go', 'swallowed');
    await rig.clock.advance(HOUR);
    await rig.client.raiseEvent('main', 'go', 'heard');
    await rig.clock.advance(SECOND);
    expect(rig.instance().output).toBe('heard');
  });

  it('continues as new with the custom status, without queued events, and with a string quoted', async () => {
    const rig = await rigOf(function* (flow) {
      if (flow.getInput()) return yield flow.waitForExternalEvent('go');
      flow.setCustomStatus({ round: 1 });
      yield timer(flow, MINUTE);
      return flow.continueAsNew('x');
    });
    await rig.run();
    await rig.client.raiseEvent('main', 'go', 'dropped');
    await rig.clock.advance(HOUR);
    const status = await rig.client.getStatus('main');
    expect(status).toMatchObject({ runtimeStatus: 'Running', input: '"x"', customStatus: { round: 1 } });
    expect(rig.instance().history).toHaveLength(3);
  });
});

describe('crashes and repeats', () => {
  const twoSteps = (first: (flow: Flow) => df.Task): Body =>
    function* (flow) {
      yield first(flow);
      return yield timer(flow, MINUTE);
    };

  it.each<[string, (flow: Flow) => df.Task, string]>([
    ['a renamed activity', (flow) => flow.callActivity('slow', 1), 'Failed'],
    ['another kind of step', (flow) => timer(flow, 1), 'Failed'],
    ['a changed input', (flow) => flow.callActivity('echo', 2), 'Completed'],
  ])('checks new code with %s against the history', async (_title, first, status) => {
    const rig = await rigOf(twoSteps((flow) => flow.callActivity('echo', 1)));
    await rig.run();
    await rig.crash(appOf(twoSteps(first)).register);
    await rig.clock.advance(HOUR);
    expect(rig.instance().status).toBe(status);
    expect(String(rig.instance().output).includes('Non-Deterministic')).toBe(status === 'Failed');
  });

  it('runs an interrupted activity again when its visibility timeout lapses', async () => {
    const rig = await rigOf(function* (flow) {
      return yield flow.callActivity('slow', MINUTE);
    });
    await rig.run();
    const deadClient = rig.client;
    await rig.crash();
    await rig.clock.advance(5 * MINUTE);
    expect([rig.calls.length, rig.instance().status]).toEqual([2, 'Running']);
    await rig.clock.advance(MINUTE);
    expect(rig.instance().output).toBe(MINUTE);
    await expect(deadClient.startNew('main')).rejects.toThrow('503');
  });

  it('repeats activities, some side by side and some in turn, and answers each once', async () => {
    const rig = await rigOf(function* (flow) {
      for (let step = 0; step < 6; step++) yield flow.callActivity('slow', 10 * SECOND);
    });
    rig.host.faults.repeatActivityRate = 1;
    await rig.run(HOUR);
    const gaps = [0, 2, 4, 6, 8, 10].map((i) => rig.calls[i + 1]!.second - rig.calls[i]!.second);
    expect(new Set(gaps)).toEqual(new Set([0, 11]));
    expect(rig.instance().history.filter((event) => event.EventType === 5)).toHaveLength(6);
  });
});

describe('the client', () => {
  const waiting: Body = function* (flow) {
    return yield flow.waitForExternalEvent('go');
  };

  it('lets racing starts pass, refuses a live id and overwrites an ended one', async () => {
    const rig = await rigOf(waiting);
    await Promise.all([rig.client.startNew('main', { instanceId: 'main' }), rig.run()]);
    await expect(rig.run()).rejects.toThrow('already exists');
    await rig.client.terminate('main', 'enough');
    expect(rig.instance()).toMatchObject({ status: 'Terminated', output: 'enough' });
    await rig.client.raiseEvent('main', 'go', 'too late');
    await rig.run();
    expect(rig.host.instances()).toMatchObject([{ status: 'Running' }]);
  });

  it.each([
    ['a leading @', '@entity'],
    ['a slash', 'a/b'],
    ['101 characters', 'x'.repeat(101)],
    ['an accent', 'né'],
  ])('refuses an id with %s', async (_title, instanceId) => {
    const rig = await rigOf(waiting);
    await expect(rig.client.startNew('main', { instanceId })).rejects.toThrow();
    expect(rig.host.instances()).toEqual([]);
  });

  it('filters and purges by status and age', async () => {
    const rig = await rigOf(waiting);
    const ended = await rig.client.startNew('main');
    await rig.client.raiseEvent(ended, 'go', 1);
    await rig.run();
    const filter = { createdTimeFrom: new Date(0), runtimeStatus: [df.OrchestrationRuntimeStatus.Completed] };
    expect(await rig.client.getStatusBy(filter)).toMatchObject([{ instanceId: ended, output: 1 }]);
    expect(await rig.client.getStatusBy({ createdTimeTo: new Date(0) })).toEqual([]);
    expect(await rig.client.purgeInstanceHistoryBy(filter)).toEqual({ instancesDeleted: 1 });
    await expect(rig.client.getStatus(ended)).rejects.toThrow('404');
    await expect(rig.client.purgeInstanceHistory('main')).rejects.toThrow('412');
    await rig.client.terminate('main', 'done');
    expect(await rig.client.purgeInstanceHistory('main')).toEqual({ instancesDeleted: 1 });
  });

  it('refuses entities', async () => {
    const rig = await rigOf(waiting);
    await expect(rig.client.signalEntity(new df.EntityId('a', 'b'), 'add')).rejects.toThrow('does not support');
  });

  it('keeps hosts that load side by side apart', async () => {
    const [first, second] = await Promise.all([rigOf(waiting), rigOf(waiting)]);
    await first.run();
    expect([first.host.instances().length, second.host.instances().length]).toEqual([1, 0]);
  });
});
