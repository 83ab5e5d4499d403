import { createHttpHeaders } from '@azure/core-rest-pipeline';
import { exportMetrics } from '../../../shared/telemetry/application-insights.js';

const CONNECTION = 'InstrumentationKey=00000000-0000-4000-8000-000000000001;IngestionEndpoint=https://ingestion.test';

it('sends counters summed and gauges as they last stood, signed in with the credential', async () => {
  const requests = [];
  const metrics = exportMetrics(CONNECTION, {
    credential: { getToken: async (scopes) => ({ token: String(scopes), expiresOnTimestamp: Date.now() + 3_600_000 }) },
    transport: {
      async sendRequest(request) {
        requests.push(request);
        return { request, status: 200, headers: createHttpHeaders(), bodyAsText: '{"errors":[]}' };
      },
    },
  });
  for (const value of [2, 3]) {
    metrics.record('karpenter_nodes_created_total', value, { cluster: 'demo', nodepool: 'default' });
    metrics.record('joiner_pods_pending_count', value, { cluster: 'demo' });
  }
  await metrics.close();

  expect(requests.map(({ url }) => url)).toEqual(['https://ingestion.test/v2.1/track']);
  expect(requests[0].headers.get('authorization')).toMatch(/^Bearer https:\/\/monitor\.azure\.com\/+\.default$/);
  expect(JSON.parse(requests[0].body).map(({ data }) => data.baseData)).toMatchObject([
    { metrics: [{ name: 'karpenter_nodes_created_total', value: 5 }], properties: { nodepool: 'default' } },
    { metrics: [{ name: 'joiner_pods_pending_count', value: 3 }], properties: { cluster: 'demo' } },
  ]);
});
