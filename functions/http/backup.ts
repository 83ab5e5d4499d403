import type { HttpResponseInit } from '@azure/functions';
import { dump } from 'js-yaml';
import { Backup } from '../../shared/migration/io/backup.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { WORKFLOW_ID } from '../../shared/work.js';
import { notFound } from './problem.js';
import type { Call } from './route.js';

export async function getBackup(context: ClusterContext, { params }: Call): Promise<HttpResponseInit> {
  const id = params.id ?? '';
  const objects = WORKFLOW_ID.test(id) ? await new Backup(context, id).read() : undefined;
  if (!objects) return notFound(context, 'backup by workflow', id);
  // kubectl reads YAML 1.1, in which a bare `yes` or `on` is a boolean. `dump` quotes them.
  const body = objects
    .map((object) => `---\n${dump(object, { noRefs: true, lineWidth: -1, quotingType: '"' })}`)
    .join('');
  return { headers: { 'content-type': 'application/yaml' }, body };
}
