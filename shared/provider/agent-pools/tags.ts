import type { AgentPool, TagsAndLabels } from '../../model/agent-pool.js';
import { digest } from '../../model/digest.js';
import { LABEL, type Labels } from '../../model/labels.js';
import { POOL_TAGS_MAX } from '../../model/node-pool.js';
import { type Templates, templateNamed } from '../../model/templates.js';
import { phaseOf } from './lifecycle.js';

export interface WantedTags extends TagsAndLabels {
  /** Keys that the template has. A live label that has moved there stays on the nodes that have it. */
  readonly templateKeys: readonly string[];
}

/** Stored on pools: which labels and tags are Joiner's to remove, as a run of fingerprints of their keys. */
const RECORD = { labels: 'joiner-labels', tags: 'joiner-tags' } as const;
/** A tag's value holds 256 characters, which makes 51 keys. */
const FINGERPRINT_LENGTH = 5;
const JOINERS_OWN_TAG = /^joiner-(format|installation|key|born|hardening|labels|tags)$/i;

/** Nothing while the NodePool or its class is missing or invalid: a typo must not strip the nodes. */
export function wantedTags(name: string | undefined, templates: Templates): WantedTags | undefined {
  const template = templateNamed(name, templates);
  if (!template) return undefined;
  const { nodePool, nodeClass } = template;
  // Azure takes no slash in a tag's name.
  const tags = Object.entries(nodeClass.tags).map(([key, value]) => [key.replaceAll('/', '_'), value] as const);
  return {
    labels: nodePool.liveLabels ?? {},
    tags: Object.fromEntries(tags.filter(([key]) => !JOINERS_OWN_TAG.test(key))),
    templateKeys: [...Object.keys(nodePool.labels), ...nodePool.requirements.map(({ key }) => key)],
  };
}

export function joinersOwnTags(tags: Labels): Labels {
  return without(tags, (key) => !JOINERS_OWN_TAG.test(key));
}

/** Sets what is wanted, removes what Joiner set earlier and no longer wants, and leaves the rest. */
export function mergeTags(current: TagsAndLabels, wanted: WantedTags): TagsAndLabels {
  const [labelsSet, tagsSet] = [recorded(current.tags[RECORD.labels]), recorded(current.tags[RECORD.tags])];
  const labels = without(
    current.labels,
    (key) => labelsSet.has(fingerprint(key)) && !wanted.templateKeys.includes(key),
  );

  // Azure compares the names of tags without case, and may keep the spelling that it met first.
  const spelling = new Map(Object.keys(current.tags).map((key) => [key.toLowerCase(), key]));
  const wantedTags = new Map(Object.entries(wanted.tags).map(([key, value]) => [key.toLowerCase(), { key, value }]));
  const isRecord = (key: string): boolean => key === RECORD.labels || key === RECORD.tags;
  const tags = {
    ...without(current.tags, (key) => isRecord(key) || tagsSet.has(fingerprint(key.toLowerCase()))),
    ...Object.fromEntries([...wantedTags].map(([folded, { key, value }]) => [spelling.get(folded) ?? key, value])),
  };

  const records = [
    [RECORD.labels, record(Object.keys(wanted.labels))],
    [RECORD.tags, record([...wantedTags.keys()])],
  ].filter(([, value]) => value);
  const room = Math.max(0, POOL_TAGS_MAX - Object.keys(tags).length);
  return { labels: { ...labels, ...wanted.labels }, tags: { ...tags, ...Object.fromEntries(records.slice(0, room)) } };
}

/** The tags and labels that the pool should have, if they are not the ones it has. */
export function changedTags(pool: AgentPool, templates: Templates): TagsAndLabels | undefined {
  const wanted = wantedTags(pool.labels[LABEL.nodePool], templates);
  const merged = wanted && mergeTags(pool, wanted);
  return merged && !(isSame(merged.labels, pool.labels) && isSame(merged.tags, pool.tags)) ? merged : undefined;
}

/** A PUT would resume a failed operation, and would race the autoscaler for the count. */
export function takesUpdates(pool: AgentPool): boolean {
  return phaseOf(pool) === 'Idle' && !pool.autoscaled;
}

function isSame(a: Labels, b: Labels): boolean {
  return Object.keys(a).length === Object.keys(b).length && Object.keys(a).every((key) => a[key] === b[key]);
}

function without(tagsAndLabels: Labels, unwanted: (key: string) => boolean): Labels {
  return Object.fromEntries(Object.entries(tagsAndLabels).filter(([key]) => !unwanted(key)));
}

function fingerprint(key: string): string {
  return digest(key).slice(-FINGERPRINT_LENGTH);
}

function record(keys: readonly string[]): string {
  return keys.map(fingerprint).sort().join('');
}

function recorded(text = ''): Set<string> {
  return new Set(text.match(new RegExp(`.{${FINGERPRINT_LENGTH}}`, 'g')));
}
