// `npm run test:azure`. No other file of the tests reaches real Azure, and none imports this one.
import { randomBytes } from 'node:crypto';
import { userPorts } from '../../../cli/live/azure.js';
import { keepTokens } from '../../../shared/azure/kept-tokens.js';
import { checkCluster } from './check-cluster.js';

const interruption = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) {
  process.on(signal, () => {
    console.log('Stopping. Wait for the clean-up, or the VMs stay and are billed.');
    interruption.abort(new Error('The test was interrupted.'));
  });
}

process.exitCode = await checkCluster({
  environment: process.env,
  connect(subscriptionId) {
    const ports = userPorts(subscriptionId);
    return { ...ports, credential: keepTokens(ports.credential, ports.clock) };
  },
  runId: randomBytes(4).toString('hex'),
  signal: interruption.signal,
  print: console.log,
});
