import type { z } from 'zod';
import type { ObjectRef, Problem } from '../cluster.js';
import { isRecord } from './fields.js';
import { childField, Findings } from './findings.js';
import { review } from './review.js';
import { quote } from './suggest.js';

export interface SourcedObject {
  readonly body: unknown;
  readonly file?: string;
  /** A live cluster's controller. Its pods are in the input, so it stands for none. */
  readonly hasPods?: boolean;
}

/** Reads one kind of object. What it returns counts only if it refused nothing. */
export type Reader<Value> = (body: Record<string, unknown>, findings: Findings) => Value | undefined;

/** What a reader made of one version of a stored object. */
export interface Reading {
  readonly version?: string;
  readonly value: unknown;
  readonly findings: Findings;
}

/** By uid. */
interface Readings {
  get(uid: string): Reading | undefined;
  set(uid: string, reading: Reading): unknown;
}

const FINDINGS_PER_OBJECT_MAX = 20;
const CLUSTER_SCOPED = new Set([
  'Node',
  'NodePool',
  'AKSNodeClass',
  'Namespace',
  'PersistentVolume',
  'StorageClass',
  'CSINode',
]);
const TYPE_NAMES: Readonly<Record<string, string>> = {
  object: 'a mapping',
  record: 'a mapping',
  array: 'a list',
  string: 'text',
  int: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
};

/**
 * `custom` is for the custom resources, which no API server has checked and where a misspelt key
 * could lift a limit or a budget. A built-in object that a server has stored holds no typos.
 */
export function reader<Schema extends z.ZodType, Value>(
  schema: Schema,
  convert: (parsed: z.output<Schema>, findings: Findings) => Value,
  origin: 'built-in' | 'custom' = 'built-in',
): Reader<Value> {
  return (body, findings) => {
    if (origin === 'custom') review(schema, body, findings, 'refuse');
    else if (!isStored(body)) review(schema, body, findings, 'warn');

    const result = schema.safeParse(body);
    if (result.success) return convert(result.data, findings);
    // Options put zod on a slower path, so only a bad object is parsed with them.
    for (const { path, message } of schema.safeParse(body, { error: explain }).error?.issues ?? []) {
      findings.refuse(path.reduce(childField, ''), message);
    }
    return undefined;
  };
}

export function isStored(body: Record<string, unknown>): boolean {
  return textAt(body.metadata, 'resourceVersion') !== undefined;
}

export function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined || issue.input === null) return 'is required';
  switch (issue.code) {
    case 'invalid_type': {
      const hint = issue.expected === 'string' && typeof issue.input === 'number' ? '; put it in quotes' : '';
      return `expected ${TYPE_NAMES[issue.expected] ?? issue.expected}, found ${quote(issue.input)}${hint}`;
    }
    case 'too_small':
      return `${typeof issue.input === 'number' ? 'must be' : 'its length must be'} at least ${issue.minimum}`;
    case 'too_big':
      return `${typeof issue.input === 'number' ? 'must be' : 'its length must be'} at most ${issue.maximum}`;
    default:
      return undefined;
  }
}

/** Applies readers to the objects of their kind, and gathers the problems. */
export class ObjectIndex {
  readonly problems: Problem[] = [];
  readonly kindsRead = new Set<string>();
  private readonly byKind = new Map<string, { body: Record<string, unknown>; file?: string }[]>();

  /** `readings` suits only objects from an API server, whose version changes whenever they do. */
  constructor(
    objects: readonly SourcedObject[],
    private readonly readings?: Readings,
  ) {
    for (const { body, file } of objects) {
      if (!isRecord(body)) continue;
      const kind = groupKindOf(body);
      const alike = this.byKind.get(kind) ?? [];
      alike.push({ body, file });
      this.byKind.set(kind, alike);
    }
  }

  read<Value>(groupKind: string, read: Reader<Value>): Value[] {
    this.kindsRead.add(groupKind);
    const values: Value[] = [];
    for (const { body, file } of this.byKind.get(groupKind) ?? []) {
      const { value, findings } = this.readOnce(body, read);
      if (value !== undefined && !findings.refused) values.push(value as Value);
      if (findings.all.length > 0) this.record(findings, body, file);
    }
    return values;
  }

  private readOnce(body: Record<string, unknown>, read: Reader<unknown>): Reading {
    const uid = textAt(body.metadata, 'uid');
    const version = textAt(body.metadata, 'resourceVersion');
    const known = uid && version ? this.readings?.get(uid) : undefined;
    if (known && known.version === version) return known;
    const findings = new Findings();
    const reading = { version, value: read(body, findings), findings };
    if (uid) this.readings?.set(uid, reading);
    return reading;
  }

  private record(findings: Findings, body: Record<string, unknown>, file?: string): void {
    const object = refOf(body);
    const nodeName = object.kind === 'Pod' && findings.refused ? textAt(body.spec, 'nodeName') : undefined;
    for (const severity of ['error', 'warning']) {
      const first = findings.all.filter((finding) => finding.severity === severity).slice(0, FINDINGS_PER_OBJECT_MAX);
      this.problems.push(...first.map((finding) => ({ ...finding, file, object, nodeName })));
    }
  }
}

/** `apps/Deployment`, or `/Pod` in the core group. */
export function groupKindOf(body: unknown): string {
  const apiVersion = textAt(body, 'apiVersion') ?? '';
  return `${apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')))}/${textAt(body, 'kind') ?? ''}`;
}

/** Names an object however broken it is. */
export function refOf(body: unknown): ObjectRef {
  const kind = textAt(body, 'kind') ?? 'object';
  const metadata = isRecord(body) ? body.metadata : undefined;
  return {
    kind,
    name: textAt(metadata, 'name') ?? '',
    namespace: CLUSTER_SCOPED.has(kind) ? undefined : (textAt(metadata, 'namespace') ?? 'default'),
    uid: textAt(metadata, 'uid'),
  };
}

export function textAt(parent: unknown, key: string): string | undefined {
  const value = isRecord(parent) ? parent[key] : undefined;
  return (typeof value === 'string' && value !== '') || typeof value === 'number' ? String(value) : undefined;
}
