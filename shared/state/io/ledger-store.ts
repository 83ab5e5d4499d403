import type { Ports, Stored } from '../../ports.js';
import { parseStored, SwappedDocument } from '../../storage/document.js';
import { dropExpired } from '../backoff.js';
import { adoptWork, NO_WORK, type Work } from '../leases.js';
import { LEDGER_FORMAT_VERSION, type Ledger, nextEpoch } from '../ledger.js';
import { storedLedger } from '../ledger-migration.js';
import type { Snapshot } from '../snapshot.js';

/** One cluster's ledger, rebuilt when it is missing. */
export class LedgerStore extends SwappedDocument<Ledger> {
  /** Every poll reads the ledger, and mostly finds it as it was. `whole` has the defaults filled in. */
  private last?: { readonly text: string; readonly whole: string };

  constructor(
    ports: Ports,
    clusterName: string,
    private readonly rebuild: () => Promise<Ledger>,
  ) {
    super(ports, `clusters/${clusterName}/ledger.json`);
  }

  /**
   * Makes a decision count, unless the ledger has moved on since its snapshot. With an `owner`, that workflow takes on
   * the new work, and any that has lost its own. Returns all that it owns.
   */
  commit(
    { ledger: seen, nowMs }: Snapshot,
    enter: (ledger: Ledger) => void,
    owner?: string,
  ): Promise<Work | undefined> {
    return this.change((ledger) => {
      if (ledger.epoch !== seen.epoch) return undefined;
      enter(ledger);
      return owner ? adoptWork(ledger, owner, nowMs) : NO_WORK;
    });
  }

  protected override beforeWrite(ledger: Ledger, before: Ledger): void {
    ledger.epoch = nextEpoch(before, ledger);
  }

  protected override async open(): Promise<Stored | undefined> {
    const stored = await super.open();
    if (stored) return stored;
    // Whichever of several rebuilds lands first is the ledger.
    await this.ports.store.swap(this.key, JSON.stringify(await this.rebuild()), undefined);
    return super.open();
  }

  protected parse(stored: Stored | undefined): Ledger {
    if (!stored) throw new Error(`${this.key} vanished as it was rebuilt`);
    if (stored.text !== this.last?.text)
      this.last = { text: stored.text, whole: JSON.stringify(this.validate(stored)) };
    const ledger: Ledger = JSON.parse(this.last.whole);
    dropExpired(ledger, this.ports.clock.nowMs());
    return ledger;
  }

  private validate({ text }: Stored): Ledger {
    const advice = 'Deploy the release that wrote it, or delete it to have it rebuilt.';
    return parseStored(
      text,
      storedLedger,
      `${this.key} is not a ledger of format ${LEDGER_FORMAT_VERSION} or earlier. ${advice}`,
    );
  }
}
