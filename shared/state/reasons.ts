/** What a move may do to workloads, by the reason for it. */
export interface ReasonPolicy {
  /** It cannot wait for ever, so it may restart a single replica that cannot surge. */
  readonly restarts: boolean;
  /**
   * What its `forceAfterMs` stands for. `request`: a user's setting or request, which takes every pod. `sickness`: only
   * pods that do not serve. `azure`: the VM is gone, the one case in which a pod's grace period is cut.
   */
  readonly force: 'request' | 'sickness' | 'azure';
}

export const REASON_POLICY: Readonly<Record<MoveReason, ReasonPolicy>> = {
  Empty: { restarts: false, force: 'request' },
  Underutilized: { restarts: false, force: 'request' },
  Rebalanced: { restarts: false, force: 'request' },
  Expired: { restarts: true, force: 'request' },
  Drifted: { restarts: true, force: 'request' },
  ScaledDown: { restarts: true, force: 'request' },
  Migrated: { restarts: true, force: 'request' },
  Deleted: { restarts: true, force: 'request' },
  Maintenance: { restarts: true, force: 'request' },
  Unhealthy: { restarts: true, force: 'sickness' },
  Rejected: { restarts: true, force: 'sickness' },
  Evicted: { restarts: true, force: 'azure' },
};

export const MOVE_REASONS = [
  'Empty',
  'Underutilized',
  'Expired',
  'Deleted',
  'ScaledDown',
  'Rebalanced',
  'Evicted',
  'Maintenance',
  'Unhealthy',
  'Drifted',
  'Rejected',
  'Migrated',
] as const;

export type MoveReason = (typeof MOVE_REASONS)[number];
