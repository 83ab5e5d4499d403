import { z } from 'zod';
import { messageOf } from '../errors.js';
import {
  amountOf,
  EVICTION_SIGNALS,
  isAbove,
  isPercentage,
  KUBELET_CONFIG,
  type KubeletOverrides,
  STANDARD_HARD_EVICTION,
} from '../kubelet-overrides.js';
import type { KubeletSettings } from '../node-pool.js';
import { SECOND_MS } from '../time.js';
import { complain, fieldsOf, oneOf, text, withoutBlanks } from './fields.js';
import { childField, type Findings } from './findings.js';
import { parseGoDuration } from './go-duration.js';
import { explain } from './reader.js';
import { annotationField } from './setting.js';
import { didYouMean, nearest, quote } from './suggest.js';

const LENGTH_MAX = 8192;
const GRACE_MIN_MS = 30 * SECOND_MS;
const SIZE = { form: /^\d{1,12}(\.\d{1,6})?(Ki|Mi|Gi|%)$/, forms: 'a size in Ki, Mi or Gi, or a percentage' };

const LIMITS = {
  memoryAvailable: { ...SIZE, percentMin: 2, amountMin: '100Mi' },
  nodeFsAvailable: { ...SIZE, percentMin: 10, amountMin: '1Ki' },
  nodeFsInodesFree: {
    form: /^\d{1,12}((\.\d{1,6})?%)?$/,
    forms: 'a number of inodes or a percentage',
    percentMin: 5,
    amountMin: '1',
  },
};

/** From a kubelet setting's name in the agent pool API to its name under `spec.kubelet`. */
export const KUBELET_SPEC_NAMES = {
  cpuManagerPolicy: 'cpuManagerPolicy',
  cpuCfsQuota: 'cpuCFSQuota',
  cpuCfsQuotaPeriod: 'cpuCFSQuotaPeriod',
  imageGcHighThreshold: 'imageGCHighThresholdPercent',
  imageGcLowThreshold: 'imageGCLowThresholdPercent',
  topologyManagerPolicy: 'topologyManagerPolicy',
  allowedUnsafeSysctls: 'allowedUnsafeSysctls',
  failSwapOn: 'failSwapOn',
  containerLogMaxSizeMB: 'containerLogMaxSize',
  containerLogMaxFiles: 'containerLogMaxFiles',
  podMaxPids: 'podPidsLimit',
} as const satisfies Record<keyof KubeletSettings, string>;

/** Every unknown key is refused: a pool's kubelet settings cannot be corrected later. */
function closed<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  return z.preprocess((written, context) => {
    for (const key of Object.keys(fieldsOf(written))) {
      if (!Object.hasOwn(shape, key)) complain(context, describeUnknown(key, Object.keys(shape)), key);
    }
    return written;
  }, z.object(shape));
}

function describeUnknown(key: string, known: readonly string[]): string {
  if (key === 'systemReserved') return 'is managed by AKS, and cannot be set';
  const [, specName] = Object.entries(KUBELET_SPEC_NAMES).find(([apiName]) => apiName === key) ?? [];
  if (specName) return `belongs in spec.kubelet.${specName}`;
  return `unknown field${didYouMean(nearest(key, known)) || `; expected ${known.join(', ')}`}`;
}

function bySignal(faultIn: (written: string, signal: keyof typeof LIMITS) => string | undefined): z.ZodType {
  const field = (signal: keyof typeof LIMITS): z.ZodType =>
    text.transform((written, context) => {
      const fault = faultIn(written, signal);
      return fault ? complain(context, `${quote(written)} ${fault}`) : written;
    });
  return closed(Object.fromEntries(EVICTION_SIGNALS.map((signal) => [signal, field(signal).nullish()]))).nullish();
}

function faultInThreshold(written: string, signal: keyof typeof LIMITS): string | undefined {
  const { form, forms, percentMin, amountMin } = LIMITS[signal];
  if (written === '') return "cannot switch hard eviction off; leave the field out for AKS's default";
  if (!form.test(written)) {
    const meant = written.replace(/ ?([kmg])i?b?$/i, (_, unit: string) => `${unit.toUpperCase()}i`).replace(' %', '%');
    return `is not ${forms}${didYouMean(form.test(meant) ? meant : undefined)}`;
  }
  const amount = amountOf(written, 100);
  if (!isPercentage(written)) return amount < amountOf(amountMin, 0) ? `must be at least ${amountMin}` : undefined;
  return amount < percentMin || amount > 100 ? `must be from ${percentMin}% to 100%` : undefined;
}

function faultInGrace(written: string): string | undefined {
  const ms = parseGoDuration(written);
  if (ms === undefined) return 'is not a duration such as 30s or 2m';
  return ms < GRACE_MIN_MS ? 'must be at least 30s' : undefined;
}

const kubeletConfig = closed({
  kubeReserved: closed({
    cpuMillicores: z.int32().min(140).nullish(),
    memoryMB: z.int32().min(750).nullish(),
  }).nullish(),
  hardEvictionThreshold: bySignal(faultInThreshold),
  softEvictionThreshold: bySignal((written, signal) => written && faultInThreshold(written, signal)),
  softEvictionGracePeriod: bySignal((written) => written && faultInGrace(written)),
  evictionMaxPodGracePeriodInSeconds: z.int32().min(0).nullish(),
  seccompDefault: oneOf(['Unconfined', 'RuntimeDefault']).nullish(),
});

/** What depends on the VM size or on hardening is left to the catalog. */
export function readKubeletOverrides(written: string | undefined, findings: Findings): KubeletOverrides | undefined {
  if (!written?.trim()) return undefined;
  const refuse = (path: readonly PropertyKey[], message: string): undefined =>
    void findings.refuse(path.reduce<string>(childField, annotationField(KUBELET_CONFIG)), message);
  if (written.length > LENGTH_MAX) return refuse([], `is longer than the limit of ${LENGTH_MAX} characters`);
  let body: unknown;
  try {
    body = JSON.parse(written.trim());
  } catch (error) {
    const cause = messageOf(error).replace(/\s+/g, ' ');
    return refuse([], `is not JSON, which takes double quotes, no comments and no trailing commas: ${cause}`);
  }
  const { data, error } = kubeletConfig.safeParse(body, { error: explain });
  for (const { path, message } of error?.issues ?? []) refuse(path, message);
  const overrides = withoutBlanks<KubeletOverrides>(data ?? {});
  if (overrides) checkSoftEviction(overrides, refuse);
  return overrides;
}

function checkSoftEviction(overrides: KubeletOverrides, refuse: (path: string[], message: string) => void): void {
  for (const signal of EVICTION_SIGNALS) {
    const threshold = ['softEvictionThreshold', signal];
    const grace = ['softEvictionGracePeriod', signal];
    const soft = overrides.softEvictionThreshold?.[signal];
    const period = overrides.softEvictionGracePeriod?.[signal];
    const hard = overrides.hardEvictionThreshold?.[signal];
    const pairing = 'set both, leave both out, or make both "" to switch soft eviction off';
    if (soft !== undefined && period === undefined)
      refuse(grace, `is required with ${threshold.join('.')}; ${pairing}`);
    else if (soft === undefined && period !== undefined)
      refuse(threshold, `is required with ${grace.join('.')}; ${pairing}`);
    else if (!soft !== !period)
      refuse(soft ? grace : threshold, `is empty, but ${(soft ? threshold : grace).join('.')} is not; ${pairing}`);
    if (soft && !isAbove(soft, hard ?? STANDARD_HARD_EVICTION[signal])) {
      const limit = hard ? `hardEvictionThreshold.${signal}` : "AKS's hard threshold";
      refuse(threshold, `${quote(soft)} must be above ${limit}, which is ${hard ?? STANDARD_HARD_EVICTION[signal]}`);
    }
  }
}
