import type { V1DeleteOptions, V1Preconditions } from '@kubernetes/client-node';
import type { EmulatorClock } from '../../clock.js';
import type { BootedMachine } from '../../machine.js';
import { same } from '../state/json.js';
import { isFinished, type KubeObject, type Manifest, type Node, type Pod, timestamp } from '../state/objects.js';
import type { Store } from '../state/store.js';
import { conformToSchema } from './custom-schema.js';
import { admit, unlessEmpty, withDefaults } from './defaults.js';
import { alreadyExists, badRequest, conflict, invalid, notFound } from './errors.js';
import { checkNodeWrite } from './node-webhook.js';
import { NAMESPACES, type ResourceType, typeOfKind } from './resource-types.js';
import { validate, validateUpdate } from './validation.js';

export const STALE_WRITE =
  'the object has been modified; please apply your changes to the latest version and try again';

const NAME_ALPHABET = 'bcdfghjklmnpqrstvwxz2456789';
const SUFFIX_LENGTH = 5;
const SUFFIX_COUNT = NAME_ALPHABET.length ** SUFFIX_LENGTH;
/** Shares no factor with the count, so the walk visits every suffix once. */
const SUFFIX_STRIDE = 8_868_113;

interface WriteOptions {
  readonly dryRun?: boolean;
  readonly statusOnly?: boolean;
}

/** The API server's rules for creating, updating and deleting, apart from HTTP. */
export class Registry {
  /** By node name, for AKS's webhook. */
  readonly machines = new Map<string, BootedMachine>();
  private readonly uidPrefix: string;
  private serial = 0;
  private suffix: number;

  constructor(
    private readonly store: Store,
    private readonly clock: EmulatorClock,
    random: () => number,
  ) {
    this.suffix = Math.floor(random() * SUFFIX_COUNT);
    this.uidPrefix = `${this.suffix.toString(16).padStart(8, '0')}-0000-4000-8000-`;
  }

  read(type: ResourceType, name: string, namespace?: string): KubeObject {
    const object = this.store.get(type.kind, name, type.namespaced ? namespace : undefined);
    if (!object) throw notFound(type, name);
    return object;
  }

  create(manifest: Manifest, { dryRun }: WriteOptions = {}): KubeObject {
    const type = typeOfKind(this.store, manifest.kind, manifest.apiVersion);
    const metadata = this.newMetadata(type, manifest.metadata);
    if (metadata.namespace) this.read(NAMESPACES, metadata.namespace);
    const keepsStatus = !type.hasStatus || type.kind === 'Node';
    const status = keepsStatus ? manifest.status : type.custom ? undefined : {};
    const object = complete(type, { ...manifest, apiVersion: type.apiVersion, kind: type.kind, metadata, status });
    if (this.store.get(type.kind, metadata.name, metadata.namespace)) throw alreadyExists(type, metadata.name);
    const admitted = admit(object, this.store, this.clock.nowMs());
    return dryRun ? admitted : this.store.put(admitted);
  }

  update(
    type: ResourceType,
    before: KubeObject,
    sent: Manifest,
    { dryRun, statusOnly }: WriteOptions = {},
  ): KubeObject {
    const { name, resourceVersion, uid } = sent.metadata ?? {};
    if (name !== before.metadata.name) throw badRequest('the name of the object does not match the name on the URL');
    if (type.custom && !resourceVersion) {
      throw invalid(type.kind, name, 'metadata.resourceVersion', 'must be specified for an update');
    }
    checkPreconditions(type, before, { uid, resourceVersion });
    const after = complete(
      type,
      statusOnly ? { ...before, status: sent.status ?? {} } : replacement(type, before, sent),
    );
    validateUpdate(before, after);
    const machine = type.kind === 'Node' && this.machines.get(name);
    if (machine) checkNodeWrite(machine, before as Node, after as Node);
    const next = withGeneration(before, after);
    return dryRun ? next : this.commit(next);
  }

  /** Removes the object, or marks it and leaves the rest to its finalizers and its kubelet. */
  delete(stale: KubeObject, options: V1DeleteOptions = {}): KubeObject {
    const object = this.store.get(stale.kind, stale.metadata.name, stale.metadata.namespace);
    if (object?.metadata.uid !== stale.metadata.uid) return stale;
    const graceSeconds = object.kind === 'Pod' ? podGraceSeconds(object as Pod, options) : 0;
    const { generation, deletionTimestamp, deletionGracePeriodSeconds: earlierSeconds = 0 } = object.metadata;
    if (deletionTimestamp && graceSeconds >= earlierSeconds) return object;
    const askedMs = deletionTimestamp ? Date.parse(deletionTimestamp) - earlierSeconds * 1000 : this.clock.nowMs();
    const metadata = {
      ...object.metadata,
      generation: generation && !deletionTimestamp ? generation + 1 : generation,
      deletionTimestamp: timestamp(askedMs + graceSeconds * 1000),
      deletionGracePeriodSeconds: graceSeconds,
    };
    return options.dryRun?.length ? { ...object, metadata } : this.commit({ ...object, metadata });
  }

  private commit(object: KubeObject): KubeObject {
    const { deletionGracePeriodSeconds, finalizers } = object.metadata;
    if (deletionGracePeriodSeconds !== 0 || finalizers?.length) return this.store.put(object);
    this.store.remove(object);
    return object;
  }

  private newMetadata(type: ResourceType, sent: Manifest['metadata'] = {}): KubeObject['metadata'] {
    return {
      ...sent,
      name: sent.name ?? (sent.generateName ? sent.generateName.slice(0, 58) + this.nextSuffix() : ''),
      namespace: type.namespaced ? sent.namespace || 'default' : undefined,
      uid: this.uidPrefix + (++this.serial).toString(16).padStart(12, '0'),
      resourceVersion: '',
      generation: type.custom || (type.group && type.hasStatus) ? 1 : undefined,
      creationTimestamp: timestamp(this.clock.nowMs()),
      deletionTimestamp: undefined,
      deletionGracePeriodSeconds: undefined,
    };
  }

  private nextSuffix(): string {
    this.suffix = (this.suffix + SUFFIX_STRIDE) % SUFFIX_COUNT;
    const base = NAME_ALPHABET.length;
    const digits = [...this.suffix.toString(base).padStart(SUFFIX_LENGTH, '0')];
    return digits.map((digit) => NAME_ALPHABET[Number.parseInt(digit, base)]).join('');
  }
}

export function checkPreconditions(type: ResourceType, { metadata }: KubeObject, wanted: V1Preconditions = {}): void {
  if (wanted.uid && wanted.uid !== metadata.uid) {
    const cause = `Precondition failed: UID in precondition: ${wanted.uid}, UID in object meta: ${metadata.uid}`;
    throw conflict(type, metadata.name, cause);
  }
  if (wanted.resourceVersion && wanted.resourceVersion !== metadata.resourceVersion) {
    throw conflict(type, metadata.name, STALE_WRITE);
  }
}

function complete(type: ResourceType, object: KubeObject): KubeObject {
  validate(object);
  const { labels, annotations, finalizers, ownerReferences } = object.metadata;
  const metadata = {
    ...object.metadata,
    labels: unlessEmpty(labels),
    annotations: unlessEmpty(annotations),
    finalizers: unlessEmpty(finalizers),
    ownerReferences: unlessEmpty(ownerReferences),
  };
  const tidy = { ...object, metadata };
  return type.custom?.schema ? conformToSchema(tidy, type.custom.schema) : withDefaults(tidy);
}

/** The sent object, but for the fields that are the server's to set. */
function replacement(type: ResourceType, before: KubeObject, sent: Manifest): KubeObject {
  const { labels, annotations, finalizers, ownerReferences } = sent.metadata ?? {};
  return {
    ...sent,
    apiVersion: before.apiVersion,
    kind: before.kind,
    metadata: {
      ...before.metadata,
      labels,
      annotations,
      ownerReferences,
      finalizers,
    },
    status: type.hasStatus ? before.status : sent.status,
  };
}

function withGeneration(before: KubeObject, after: KubeObject): KubeObject {
  const { generation } = before.metadata;
  if (generation === undefined || same(before.spec, after.spec)) return after;
  return { ...after, metadata: { ...after.metadata, generation: generation + 1 } };
}

function podGraceSeconds(pod: Pod, options: V1DeleteOptions): number {
  if (!pod.spec.nodeName || isFinished(pod)) return 0;
  const seconds = options.gracePeriodSeconds ?? pod.spec.terminationGracePeriodSeconds ?? 0;
  return seconds < 0 ? 1 : seconds;
}
