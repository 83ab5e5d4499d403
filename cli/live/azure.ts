import { setTimeout as sleep } from 'node:timers/promises';
import { AzureCliCredential } from '@azure/identity';
import { messageOf } from '../../shared/model/errors.js';
import type { Node } from '../../shared/model/node.js';
import { MINUTE_MS } from '../../shared/model/time.js';
import type { Ports } from '../../shared/ports.js';
import { parseEndpoints, type Settings } from '../../shared/settings.js';
import { networkTransport } from '../../shared/transport.js';
import { InputError } from '../input-error.js';

const PROVIDER_ID = /^azure:\/\/\/subscriptions\/([\da-f-]{36})\/resourceGroups\/([^/]+)\//i;

type UserPorts = Pick<Ports, 'clock' | 'credential' | 'transport'>;

/** Azure as whoever is signed in to `az`, and nobody else. The subscription chooses the tenant. */
export function userPorts(subscription: string): UserPorts {
  return {
    clock: { nowMs: Date.now, sleep },
    credential: new AzureCliCredential({ subscription, processTimeoutInMs: MINUTE_MS }),
    transport: networkTransport(),
  };
}

export function readEndpoints(): Settings['endpoints'] {
  try {
    return parseEndpoints(process.env);
  } catch (error) {
    throw new InputError(messageOf(error));
  }
}

export interface Home {
  readonly subscriptionId: string;
  readonly nodeResourceGroup: string;
}

/** Where the Nodes' VMs are, in lower case, with each place once. */
export function homesOf(nodes: readonly Node[]): Home[] {
  const homes = new Map<string, Home>();
  for (const { providerId = '' } of nodes) {
    const [place, subscriptionId, nodeResourceGroup] = PROVIDER_ID.exec(providerId.toLowerCase()) ?? [];
    if (place && subscriptionId && nodeResourceGroup) homes.set(place, { subscriptionId, nodeResourceGroup });
  }
  return [...homes.values()];
}
