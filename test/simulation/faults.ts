import { INCIDENTS } from './incidents.js';
import { OUTAGES } from './outages.js';
import type { BusyStage } from './stage.js';
import { UPGRADES } from './upgrades.js';
import type { Witness } from './witness.js';

type Lift = (() => unknown) | undefined;

export interface Fault {
  readonly name: string;
  /** It strikes once in a life, because all that follows from it takes long. */
  readonly once?: boolean;
  /** It strikes only in the lives whose turn it is. */
  readonly isRare?: boolean;
  /** One that lasts answers with a function that lifts it. */
  strike(stage: BusyStage): Lift | Promise<Lift>;
}

const events = ({ world }: Witness) => world.topic.faults;
const host = ({ world }: Witness) => world.host.faults;
const azure = ({ world }: Witness) => world.azure.faults;
const kubernetes = (witness: Witness) => witness.kubernetes.faults;

/** Each life draws some of these, and they strike again and again. To add a fault, add a row. */
export const FAULTS: readonly Fault[] = [
  { name: 'repeated events', strike: rate(events, 'repeatRate', 1) },
  { name: 'late events', strike: rate(events, 'delayRate', 1) },
  { name: 'lost events', strike: rate(events, 'lossRate', 1) },
  { name: 'activities run twice', strike: rate(host, 'repeatActivityRate', 0.8) },
  { name: 'Azure 409', strike: rate(azure, 'conflict', 0.6) },
  { name: 'Azure 412', strike: rate(azure, 'staleETag', 0.6) },
  { name: 'Azure 429', strike: rate(azure, 'throttle', 0.3) },
  { name: 'Azure 5xx', strike: rate(azure, 'serverError', 0.3) },
  { name: 'Azure lost replies', strike: rate(azure, 'lostReply', 0.8) },
  { name: 'partial scale-ups', strike: rate(azure, 'partialScaleUp', 0.6) },
  { name: 'Kubernetes 409', strike: rate(kubernetes, 'conflictRate', 0.5) },
  { name: 'Kubernetes 429', strike: rate(kubernetes, 'throttleRate', 0.2) },
  { name: 'Kubernetes 5xx', strike: rate(kubernetes, 'serverErrorRate', 0.2) },
  { name: 'Kubernetes lost replies', strike: rate(kubernetes, 'lostReplyRate', 0.5) },
  { name: 'host restarts', strike: midWork('the host restarts', (witness) => witness.world.restartHost()) },
  { name: 'lost ledgers', strike: midWork('the ledger is lost', (witness) => witness.loseLedger()) },
  { name: 'VMs that never join', strike: ({ witness }) => witness.azure.neverJoin({ machines: 1 }) },
  {
    name: 'vanishing VMs',
    strike({ dice, witness, note }) {
      const machine = dice.pick(witness.azure.machines().filter(({ pool }) => !witness.ownership.isForeignPool(pool)));
      if (machine) witness.azure.vanish(machine.name);
      note(`${machine?.name ?? 'no VM'} vanishes`);
      return undefined;
    },
  },
  ...INCIDENTS,
  ...UPGRADES.map((fault) => ({ ...fault, once: true })),
  ...OUTAGES,
];

function rate<Rates>(ratesOf: (witness: Witness) => Rates, key: keyof Rates, max: number): Fault['strike'] {
  return ({ dice, witness }) => {
    const set = (value: number) => void Object.assign(ratesOf(witness) as object, { [key]: value });
    set((max * dice.between(25, 100)) / 100);
    return () => set(0);
  };
}

/** Handlers take no virtual time, so a blow at a random moment would seldom hit one. This waits for a write to a node or pod. */
function midWork(line: string, blow: (witness: Witness) => Promise<void>): Fault['strike'] {
  return ({ dice, witness, note }) => {
    let writesLeft = dice.between(1, 6);
    const countDown = () => {
      if (--writesLeft !== 0) return;
      note(line);
      void blow(witness);
    };
    witness.onAppChange('Node', countDown);
    witness.onAppChange('Pod', countDown);
    return () => {
      if (writesLeft <= 0) return;
      writesLeft = 1;
      countDown();
    };
  };
}
