import { z } from 'zod';
import { hasNeverBeenReady, type Node, type NodeCondition } from '../shared/model/node.js';
import { conditions } from '../shared/model/parse/fields.js';
import { Findings } from '../shared/model/parse/findings.js';
import { readNode } from '../shared/model/parse/node.js';
import { announcedEviction, isEvicted, maintenanceDeadlineMs, SPOT_NOTICE_MS } from '../shared/state/interruptions.js';
import type { Observer } from './follower.js';
import type { Log } from './status.js';

/** What the cluster has to tell the service. */
export interface News {
  podUnschedulable(): void;
  nodeChanged(node: string): void;
  evictionNoticed(node: string, deadlineMs: number): void;
}

interface NodeMemory {
  readonly name: string;
  readonly symptoms: readonly string[];
  /** Of the eviction that it announced. */
  readonly deadlineMs?: number;
}

const NOT_READY = 'NotReady';
/** The kubelet deals with pressure itself, and scheduled events are told apart by their message. */
const NO_DETECTOR = /^(\w+Pressure|NetworkUnavailable|VMEventScheduled|PreemptionScheduled)$/;
const GOOD_WHEN_TRUE = /(Healthy|Ready)$/;

const podStatus = z.object({ conditions });

/** Remembers the pods that are unschedulable, so that the scheduler's repeated attempts are no news. */
export function podObserver(news: News): Observer<true> {
  return {
    seen({ metadata, status }, before) {
      const scheduled = podStatus.safeParse(status).data?.conditions?.find(({ type }) => type === 'PodScheduled');
      if (scheduled?.reason !== 'Unschedulable' || metadata.deletionTimestamp) return undefined;
      if (!before) news.podUnschedulable();
      return true;
    },
  };
}

export function nodeObserver(news: News, log: Log): Observer<NodeMemory> {
  return {
    seen(object, before) {
      const findings = new Findings();
      const node = readNode(object, findings);
      if (node) return observeNode(node, before, news);
      const causes = findings.all.map(({ field, message }) => `${field}: ${message}`);
      log('warning', `Skipped Node ${object.metadata.name}: ${causes.join('; ')}`);
      return before;
    },
    gone: ({ name }) => news.nodeChanged(name),
  };
}

function observeNode(node: Node, before: NodeMemory | undefined, news: News): NodeMemory {
  const deadlineMs = announcedEviction(node)?.deadlineMs;
  if (deadlineMs !== undefined && isNewNotice(deadlineMs, before?.deadlineMs))
    news.evictionNoticed(node.name, deadlineMs);
  const symptoms = symptomsOf(node);
  const known = before?.symptoms ?? (hasNeverBeenReady(node) ? [NOT_READY] : []);
  if (symptoms.some((symptom) => !known.includes(symptom))) news.nodeChanged(node.name);
  return { name: node.name, symptoms, deadlineMs };
}

/** Two conditions may announce one eviction, and only one of them name its time. */
function isNewNotice(deadlineMs: number, knownMs: number | undefined): boolean {
  return knownMs === undefined || Math.abs(deadlineMs - knownMs) > SPOT_NOTICE_MS;
}

function symptomsOf(node: Node): string[] {
  const maintenanceMs = maintenanceDeadlineMs(node);
  return [
    !node.ready && NOT_READY,
    isEvicted(node, Date.now()) && 'Evicted',
    node.deletedAtMs !== undefined && 'Deleted',
    maintenanceMs !== undefined && `Maintenance at ${maintenanceMs}`,
    ...(node.conditions ?? []).filter(isDetectedProblem).map(({ type }) => type),
  ].filter((symptom) => symptom !== false);
}

/** Recognises a problem condition by its shape, so that the service can act on a new one without a new relay. */
function isDetectedProblem({ type, status }: NodeCondition): boolean {
  return !NO_DETECTOR.test(type) && status === (GOOD_WHEN_TRUE.test(type) ? 'False' : 'True');
}
