import type { Ports, Stored } from '../../ports.js';
import { SwappedDocument } from '../../storage/document.js';
import { parseStored } from '../../storage/parse-stored.js';
import { dropExpired, LEDGER_FORMAT_VERSION, type Ledger, ledgerSchema } from '../ledger.js';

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
    return parseStored(text, ledgerSchema, `${this.key} is not a format ${LEDGER_FORMAT_VERSION} ledger. ${advice}`);
  }
}
