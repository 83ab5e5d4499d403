import { createHttpHeaders, type HttpClient } from '@azure/core-rest-pipeline';
import { AzureKeyCredential, EventGridPublisherClient } from '@azure/eventgrid';
import { app } from '@azure/functions';
import { EventGridTopic } from '../../../emulator/messaging/event-grid.js';
import { HOUR, KEY, MINUTE, request, SECOND, startRig } from './rig.js';

const EVENT = { id: '1', subject: 'demo', eventType: 'Test', eventTime: '2026-01-05T00:00:00Z', dataVersion: '1' };

async function topicRig({ failing = false, functionKey = KEY, random = 0 } = {}) {
  const seen: { event: unknown; second: number }[] = [];
  const { clock, host } = await startRig((time) => {
    const originMs = time.nowMs();
    app.eventGrid('onEvent', {
      handler: (event) => {
        seen.push({ event, second: (time.nowMs() - originMs) / SECOND });
        if (failing) throw new Error('boom');
      },
    });
  });
  const subscription = { deliverTo: host.handle, functionName: 'onEvent', functionKey };
  const topic = new EventGridTopic({ clock, random: () => random, key: 'topic-key', ...subscription });
  const post = (body = JSON.stringify([EVENT]), more = {}) => {
    const headers = { 'aeg-sas-key': 'topic-key', 'content-type': 'application/json', ...more };
    return topic.handle(request('POST', '/api/events', { headers, body }));
  };
  return { clock, topic, seen, post };
}

it('delivers what the real publisher sends, in either schema', async () => {
  const { clock, topic, seen } = await topicRig();
  const httpClient: HttpClient = {
    async sendRequest(sent) {
      const reply = await topic.handle(
        request(sent.method, sent.url, { headers: sent.headers.toJSON(), body: `${sent.body}` }),
      );
      return { request: sent, status: reply.status, headers: createHttpHeaders(), bodyAsText: reply.body };
    },
  };
  const [url, key] = ['https://127.0.0.1/api/events', new AzureKeyCredential('topic-key')];
  await new EventGridPublisherClient(url, 'EventGrid', key, { httpClient }).send([
    { subject: 'demo', eventType: 'A', dataVersion: '1', data: { n: 1 } },
  ]);
  await new EventGridPublisherClient(url, 'CloudEvent', key, { httpClient }).send([
    { source: '/x', type: 'B', data: { n: 2 } },
  ]);
  await clock.advance(SECOND);
  expect(seen.map(({ event }) => event)).toMatchObject([
    { eventType: 'A', data: { n: 1 }, metadataVersion: '1' },
    { type: 'B', data: { n: 2 }, specversion: '1.0' },
  ]);
});

it.each([
  ['a wrong key', undefined, { 'aeg-sas-key': 'wrong' }, 401],
  ['broken JSON', '[', {}, 400],
  ['an event outside an array', JSON.stringify(EVENT), {}, 400],
  ['a batch with one bad event', JSON.stringify([EVENT, { ...EVENT, subject: '' }]), {}, 400],
  ['the wrong schema', undefined, { 'content-type': 'application/cloudevents-batch+json' }, 400],
  ['over 1 MB', JSON.stringify([{ ...EVENT, data: 'x'.repeat(2 ** 20) }]), {}, 413],
])('refuses %s and delivers nothing', async (_title, body, headers, status) => {
  const { clock, seen, post } = await topicRig();
  expect((await post(body, headers)).status).toBe(status);
  await clock.advance(MINUTE);
  expect(seen).toEqual([]);
});

it("retries on Azure's schedule for a day, then dead-letters", async () => {
  const { clock, topic, seen, post } = await topicRig({ failing: true });
  await post();
  await clock.advance(48 * HOUR);
  const gaps = seen.slice(1).map(({ second }, i) => second - seen[i]!.second);
  expect(gaps).toEqual([10, 30, 60, 300, 600, 1800, 3600, 10_800, 21_600, 43_200]);
  expect(topic.deadLetters()).toMatchObject([{ event: EVENT, reason: 'TimeToLiveExceeded' }]);
});

it('does not retry when the function key is refused', async () => {
  const { clock, topic, post } = await topicRig({ functionKey: 'wrong' });
  await post();
  await clock.advance(SECOND);
  expect(topic.deadLetters()).toMatchObject([{ reason: 'UndeliverableDueToClientError' }]);
});

it.each([
  ['repeatRate', [0, 0]],
  ['lossRate', []],
  ['delayRate', [60]],
] as const)('with %s at 1 delivers at seconds %j', async (fault, seconds) => {
  const { clock, topic, seen, post } = await topicRig({ random: 0.5 });
  topic.faults[fault] = 1;
  await post();
  await clock.advance(HOUR);
  expect(seen.map(({ second }) => second)).toEqual(seconds);
});
