import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { AzureKeyCredential, type KeyCredential, type TokenCredential } from '@azure/core-auth';
import { EventGridPublisherClient } from '@azure/eventgrid';
import { WorkloadIdentityCredential } from '@azure/identity';
import { KubeConfig } from '@kubernetes/client-node';
import { loadKubeconfig } from '../shared/kubernetes/connection.js';
import { messageOf } from '../shared/model/errors.js';
import type { Environment } from '../shared/settings.js';
import type { RelayFlags } from './command.js';
import type { Topic } from './publisher.js';

const CLUSTER_NAME = /^[A-Za-z0-9][\w-]{0,39}$/;
const LOOPBACK_HOSTS = ['127.0.0.1', '[::1]', 'localhost'];
const WORKLOAD_IDENTITY = ['AZURE_CLIENT_ID', 'AZURE_TENANT_ID', 'AZURE_FEDERATED_TOKEN_FILE'];

export interface Settings {
  readonly cluster: string;
  readonly kubeconfig: KubeConfig;
  readonly topic: Topic;
}

/** No message quotes the topic's address or the kubeconfig, since either may hold a secret. */
export function readSettings(flags: RelayFlags, environment: Environment): Settings {
  if (!CLUSTER_NAME.test(flags.cluster)) {
    throw new Error(
      '--cluster: expected a name from JOINER_CLUSTERS: up to 40 letters, digits, hyphens and underscores',
    );
  }
  const url = topicUrl(flags.topic);
  const topic = new EventGridPublisherClient(url.href, 'EventGrid', credentialIn(environment), {
    allowInsecureConnection: url.protocol === 'http:',
    // The publisher knows how long each event is worth retrying.
    retryOptions: { maxRetries: 0 },
  });
  const kubeconfig = flags.kubeconfig === undefined ? ownCluster(environment) : readKubeconfig(flags.kubeconfig);
  return { cluster: flags.cluster, kubeconfig, topic };
}

function topicUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== 'https:' && !(url?.protocol === 'http:' && LOOPBACK_HOSTS.includes(url.hostname)))
    throw new Error('--topic: expected the https address that `az eventgrid topic show --query endpoint` prints');
  if (url.search || url.hash || url.username || url.password)
    throw new Error('--topic: give the address alone. A key belongs in JOINER_TOPIC_KEY');
  return url;
}

function credentialIn(environment: Environment): KeyCredential | TokenCredential {
  // A Secret made from a file ends in a newline.
  const key = environment.JOINER_TOPIC_KEY?.trim();
  if (key && !/^[ -~]+$/.test(key)) throw new Error('JOINER_TOPIC_KEY: expected one line of ASCII');
  if (key) return new AzureKeyCredential(key);
  const missing = WORKLOAD_IDENTITY.filter((name) => !environment[name]);
  if (missing.length > 0)
    throw new Error(`Set JOINER_TOPIC_KEY, or run with a workload identity (not set: ${missing.join(', ')})`);
  return new WorkloadIdentityCredential({
    clientId: environment.AZURE_CLIENT_ID,
    tenantId: environment.AZURE_TENANT_ID,
    tokenFilePath: environment.AZURE_FEDERATED_TOKEN_FILE,
  });
}

function ownCluster(environment: Environment): KubeConfig {
  if (!environment.KUBERNETES_SERVICE_HOST) throw new Error('--kubeconfig is required outside a pod');
  const config = new KubeConfig();
  config.loadFromCluster();
  return config;
}

function readKubeconfig(path: string): KubeConfig {
  try {
    const config = loadKubeconfig(readFileSync(path, 'utf8'));
    if (!config.getCurrentCluster()?.server.startsWith('https://')) throw new Error('its server must be https');
    config.makePathsAbsolute(dirname(path));
    return config;
  } catch (error) {
    throw new Error(`--kubeconfig ${path}: ${messageOf(error)}`);
  }
}
