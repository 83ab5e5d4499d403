import { VirtualClock } from '../../../emulator/clock.js';
import { captureApp } from '../../../emulator/host/core.js';
import { runEpisode } from '../../../emulator/host/durable/episode.js';
import { EventType } from '../../../emulator/host/durable/protocol.js';
import { Worker } from '../../../emulator/host/worker.js';
import { registerDurable } from '../../../functions/durable.js';
import { Service } from '../../../functions/service.js';
import { fixtures, samplesOf } from './fixtures.js';

const KINDS = {
  [EventType.TaskScheduled]: 'activity',
  [EventType.SubOrchestrationCreated]: 'sub-orchestration',
  [EventType.TimerCreated]: 'timer',
};

const app = await captureApp(() => registerDurable(new Service({} as never, [])));
const worker = new Worker(app, new VirtualClock(), () => {}, 'http://127.0.0.1');

const isAction = (event) => event.EventType in KINDS;

/** The history as it stood each time the orchestrator was woken, and the actions that it then took. */
function episodesOf(events) {
  const starts = events.flatMap(({ EventType: type }, at) => (type === EventType.OrchestratorStarted ? [at] : []));
  return starts.map((start, index) => {
    const own = events.slice(start, starts[index + 1]);
    const news = own.filter((event) => !isAction(event) && event.EventType !== EventType.OrchestratorCompleted);
    return {
      past: events.slice(0, start),
      news: news.map((event) => ({ ...event, IsPlayed: false })),
      actions: own.filter(isAction),
    };
  });
}

/** An action's event, as the host describes the work that a replay asks for. */
function asWork({ EventType: type, EventId, Name, Input, InstanceId, FireAt }) {
  const kind = KINDS[type];
  if (kind === 'timer') return [EventId, { kind, fireAtMs: Date.parse(FireAt) }];
  const call = { functionName: Name, input: JSON.parse(Input), ...(InstanceId && { instanceId: InstanceId }) };
  return [EventId, { kind, call }];
}

// The library pairs results with calls by their number alone, and would let a changed step pass.
it.each(fixtures('histories/'))(
  'replays $title from each of its waits to the same steps and end',
  async ({ sample }) => {
    const { name, id, input, events, ending } = sample;
    const episodes = episodesOf(events);
    const replayed = [];
    for (const { past, news } of episodes) {
      const instance = { name, id, input: JSON.stringify(input), history: past } as never;
      const { newWork, ending } = await runEpisode(worker, instance, [...past, ...news]);
      const next = ending?.status === 'ContinuedAsNew' && { input: JSON.parse(ending.input) };
      replayed.push({ work: [...newWork], ending: ending && { ...ending, ...next } });
    }

    expect(replayed).toMatchObject(
      episodes.map(({ actions }, index) => ({
        work: actions.map(asWork),
        ending: index === episodes.length - 1 ? ending : undefined,
      })),
    );
  },
);

const registered = (trigger: string) => new Set(worker.functions(trigger).map(({ name }) => name));

it('has a history of each orchestration that is registered, and of no other', () => {
  expect(new Set(samplesOf('histories/').map(({ name }) => name))).toEqual(registered('orchestrationTrigger'));
});

it('has a call of each activity that is registered, and of no other', () => {
  const calls = samplesOf('histories/')
    .flatMap(({ events }) => events)
    .filter((event) => event.EventType === EventType.TaskScheduled);

  expect(new Set(calls.map(({ Name }) => Name))).toEqual(registered('activityTrigger'));
});
