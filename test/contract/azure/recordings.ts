import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { describe } from '@jest/globals';

/** Replies of real AKS, one JSON object a line. They are not part of the project. */
const FOLDER = new URL('../../../../shared/data/recordings/', import.meta.url);

const isPresent = existsSync(FOLDER);

export const describeRecorded = (title: string, tests: () => void) =>
  isPresent ? describe(title, tests) : describe.skip(`${title} (../shared/data/recordings is absent)`, tests);

const KINDS = {
  cluster: /managedClusters\/[^/]+$/,
  pools: /\/agentPools$/,
  pool: /\/agentPools\/[^/]+$/,
  machines: /\/machines$/,
  machine: /\/machines\/[^/]+$/,
  upgradeProfile: /\/upgradeProfiles\/default$/,
  snapshot: /snapshots\/[^/]+$/,
  operation: /\/operations\/[^/]+$/,
};

export const kindOf = (path: string) => Object.keys(KINDS).find((kind) => KINDS[kind].test(path));

export const RECORDED = (isPresent ? readdirSync(FOLDER) : [])
  .filter((file) => file.endsWith('.jsonl'))
  .flatMap((file) =>
    readFileSync(new URL(file, FOLDER), 'utf8')
      .trim()
      .split('\n')
      .map((line, index) => {
        const reply = JSON.parse(line);
        return { ...reply, kind: kindOf(reply.path), place: `${file}:${index + 1}` };
      }),
  );
