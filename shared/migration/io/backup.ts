import { z } from 'zod';
import { type Manifest, manifestSchema, titleOf } from '../../kubernetes/manifests.js';
import type { Ports } from '../../ports.js';
import { ClusterDocument } from '../../storage/document.js';

const backupSchema = z.object({
  formatVersion: z.literal(1),
  /** Absent until the backup is taken. */
  objects: z.array(manifestSchema).optional(),
});

/** The NodePools and AKSNodeClasses as one workflow first saw each. It outlives the workflow's record. */
export class Backup {
  private readonly document: ClusterDocument<z.output<typeof backupSchema>>;

  constructor({ ports, settings }: { ports: Ports; settings: { name: string } }, workflow: string) {
    this.document = new ClusterDocument(ports, settings.name, `backups/${workflow}`, backupSchema);
  }

  async read(): Promise<Manifest[] | undefined> {
    return (await this.document.read()).objects;
  }

  /** The first write only creates, and later ones only append: an object that is in the backup never changes. */
  add(manifests: readonly Manifest[]): Promise<void> {
    return this.document.change((backup) => {
      const known = new Set(backup.objects?.map(titleOf));
      backup.objects = [...(backup.objects ?? []), ...manifests.filter((each) => !known.has(titleOf(each)))];
    });
  }
}
