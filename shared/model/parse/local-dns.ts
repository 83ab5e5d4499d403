import { z } from 'zod';
import type { LocalDnsSettings } from '../node-pool.js';
import { SECOND_MS } from '../time.js';
import { duration } from './disruption.js';
import { complain, mapping, oneOf, withoutBlanks } from './fields.js';

const ROOT = '.';
const CLUSTER = 'cluster.local';

const seconds = duration.transform((ms) => ms / SECOND_MS);

const override = mapping({
  zone: z
    .string()
    .max(254)
    .regex(/^(\.|[a-z\d][\w.-]*)$/i, 'must be "." or a DNS name'),
  queryLogging: oneOf(['Error', 'Log']).nullish(),
  protocol: oneOf(['PreferUDP', 'ForceTCP']).nullish(),
  forwardDestination: oneOf(['ClusterCoreDNS', 'VnetDNS']).nullish(),
  forwardPolicy: oneOf(['Sequential', 'RoundRobin', 'Random']).nullish(),
  maxConcurrent: z.int32().min(0).nullish(),
  cacheDuration: seconds.nullish(),
  serveStaleDuration: seconds.nullish(),
  serveStale: oneOf(['Verify', 'Immediate', 'Disable']).nullish(),
});

/** A list in the AKSNodeClass, and a map by zone in the agent pool API. */
function overrides(traffic: 'vnet' | 'kube'): z.ZodType<Record<string, object>> {
  return z
    .array(override)
    .max(100)
    .transform((written, context) => {
      const byZone = new Map<string, object>();
      for (const [index, { zone, cacheDuration, serveStaleDuration, ...others }] of written.entries()) {
        const refuse = (field: string, message: string): never => complain(context, message, index, field);
        const { forwardDestination, protocol, serveStale } = others;
        if (byZone.has(zone)) refuse('zone', `repeats ${zone}`);
        if (zone.endsWith(CLUSTER) && forwardDestination === 'VnetDNS')
          refuse('forwardDestination', `must be ClusterCoreDNS, as only it knows ${CLUSTER}`);
        if (traffic === 'vnet' && !zone.endsWith(CLUSTER) && forwardDestination === 'ClusterCoreDNS')
          refuse('forwardDestination', `must be VnetDNS for a zone outside ${CLUSTER}`);
        if (serveStale === 'Verify' && protocol === 'ForceTCP') refuse('serveStale', 'cannot be Verify with ForceTCP');
        const durations = { cacheDurationInSeconds: cacheDuration, serveStaleDurationInSeconds: serveStaleDuration };
        byZone.set(zone, withoutBlanks({ ...others, ...durations }) ?? {});
      }
      if (!byZone.has(ROOT) || !byZone.has(CLUSTER))
        complain(context, `must list the zones "${ROOT}" and "${CLUSTER}"`);
      return Object.fromEntries(byZone);
    });
}

export const localDns = mapping({
  mode: oneOf(['Preferred', 'Required', 'Disabled']),
  vnetDNSOverrides: overrides('vnet').nullish(),
  kubeDNSOverrides: overrides('kube').nullish(),
}).transform(
  ({ mode, vnetDNSOverrides, kubeDNSOverrides }): LocalDnsSettings => ({
    mode,
    vnetDNSOverrides: vnetDNSOverrides ?? undefined,
    kubeDNSOverrides: kubeDNSOverrides ?? undefined,
  }),
);
