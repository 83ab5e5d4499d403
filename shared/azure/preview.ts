import type { KubeletConfig } from '@azure/arm-containerservice';
import type { PipelinePolicy, PipelineRequest, PipelineResponse, SendRequest } from '@azure/core-rest-pipeline';
import type { KubeletOverrides } from '../model/kubelet-overrides.js';
import { HOUR_MS } from '../model/time.js';
import type { Clock } from '../ports.js';

/** The first version with both Node Hardening and soft eviction. */
export const PREVIEW_API_VERSION = '2026-06-02-preview';

const PREVIEW_FIELDS: readonly string[] = [
  'kubeReserved',
  'hardEvictionThreshold',
  'softEvictionThreshold',
  'softEvictionGracePeriod',
  'evictionMaxPodGracePeriodInSeconds',
  'seccompDefault',
] satisfies (keyof KubeletOverrides)[];

// The SDK drops fields that it does not know, both ways. Between the policy below and Joiner's code, they travel as one
// entry of `allowedUnsafeSysctls`, which it copies. So they stay with a model that is read, changed and written back.
const PARCEL = 'preview:';

const AGENT_POOLS_PATH = /\/managedClusters\/[^/]+\/agentPools(\/[^/]+)?$/i;
const UNKNOWN_VERSION = /InvalidApiVersion|InvalidResourceType|NoRegisteredProviderFound|UnsupportedApiVersion/i;

interface WirePool {
  properties?: { kubeletConfig?: KubeletConfig };
}

function previewUrl(url: string): string {
  const preview = new URL(url);
  preview.searchParams.set('api-version', PREVIEW_API_VERSION);
  return preview.href;
}

/** Whether the same read might succeed at the GA version. A resource that is missing would not. */
export function refusesPreview({ status, bodyAsText }: PipelineResponse): boolean {
  return status === 400 || status === 403 || (status === 404 && UNKNOWN_VERSION.test(bodyAsText ?? ''));
}

export function withOverrides(config: KubeletConfig | undefined, overrides?: object): KubeletConfig | undefined {
  if (!overrides) return config;
  return {
    ...config,
    allowedUnsafeSysctls: [...(config?.allowedUnsafeSysctls ?? []), PARCEL + JSON.stringify(overrides)],
  };
}

function overridesOf(config: KubeletConfig | undefined): KubeletOverrides | undefined {
  const parcel = config?.allowedUnsafeSysctls?.findLast((entry) => entry.startsWith(PARCEL));
  return parcel === undefined ? undefined : JSON.parse(parcel.slice(PARCEL.length));
}

/** Reads agent pools at the preview version where Azure allows it, and writes at it only those with a preview field. */
export function agentPoolPreviewPolicy(clock: Clock): PipelinePolicy {
  let refusedUntilMs = -Infinity;

  async function read(request: PipelineRequest, next: SendRequest): Promise<PipelineResponse> {
    if (clock.nowMs() < refusedUntilMs) return next(request);
    const { url } = request;
    const preview = await next(Object.assign(request, { url: previewUrl(url) }));
    if (!refusesPreview(preview)) return preview.status === 200 ? packed(preview) : preview;
    const stable = await next(Object.assign(request, { url }));
    if (stable.status === 200) refusedUntilMs = clock.nowMs() + HOUR_MS;
    return stable;
  }

  return {
    name: 'agentPoolPreview',
    sendRequest(request, next) {
      if (!AGENT_POOLS_PATH.test(new URL(request.url).pathname)) return next(request);
      if (request.method === 'GET') return read(request, next);
      return next(request.method === 'PUT' ? unpacked(request) : request);
    },
  };
}

/** The preview fields of a raw `kubeletConfig`. */
export function previewFieldsOf(config: object): KubeletOverrides | undefined {
  const fields = Object.entries(config).filter(([name, value]) => PREVIEW_FIELDS.includes(name) && value !== null);
  return fields.length > 0 ? Object.fromEntries(fields) : undefined;
}

function packed(response: PipelineResponse): PipelineResponse {
  const body: WirePool & { value?: WirePool[] } = JSON.parse(response.bodyAsText ?? '');
  for (const { properties } of body.value ?? [body]) {
    if (!properties?.kubeletConfig || !Array.isArray(properties.kubeletConfig.allowedUnsafeSysctls ?? [])) continue;
    properties.kubeletConfig = withOverrides(properties.kubeletConfig, previewFieldsOf(properties.kubeletConfig));
  }
  return Object.assign(response, { bodyAsText: JSON.stringify(body) });
}

function unpacked(request: PipelineRequest): PipelineRequest {
  const body: WirePool = JSON.parse(String(request.body));
  const config = body.properties?.kubeletConfig;
  const overrides = overridesOf(config);
  if (!config || !overrides) return request;
  const sysctls = config.allowedUnsafeSysctls?.filter((entry) => !entry.startsWith(PARCEL));
  Object.assign(config, overrides, { allowedUnsafeSysctls: sysctls?.length ? sysctls : undefined });
  return Object.assign(request, { url: previewUrl(request.url), body: JSON.stringify(body) });
}
