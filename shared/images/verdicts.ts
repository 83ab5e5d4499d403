import { compareImages } from '../model/image-names.js';
import type { Images } from '../state/image-record.js';

type Entry = Images['images'][string];

/** The one place where a verdict changes. What qualified the last one goes with it. */
export function setVerdict(images: Images, image: string, verdict: Entry['verdict'], terms: Partial<Entry> = {}): void {
  const { seenAtMs = 0, canaries, retried, unproven, recalled: wasRecalled } = images.images[image] ?? {};
  const recalled = verdict === 'rejected' ? (unproven ?? wasRecalled) : undefined;
  images.images[image] = {
    seenAtMs,
    retried,
    recalled,
    canaries: verdict === 'approved' ? undefined : canaries,
    ...terms,
    verdict,
  };
}

/** Makes the newest image untried again once its rejection, which rested on one bad node, has run its time. */
export function grantSecondCanaries(images: Images, nowMs: number): string[] {
  const due = Object.values(images.newest).filter((image) => (images.images[image]?.retryAtMs ?? Infinity) <= nowMs);
  for (const image of due) setVerdict(images, image, 'untried', { retried: true });
  return due;
}

export function verdictOf(image: string, images: Images): 'approved' | 'untried' | 'rejected' {
  if (images.images[image]?.verdict === 'approved') return 'approved';
  return isRejected(image, images) ? 'rejected' : 'untried';
}

/** The lineages of a release are built together, so one bad canary speaks for them all. */
export function isRejected(image: string, { images }: Images): boolean {
  return Object.entries(images).some(
    ([name, { verdict }]) => verdict === 'rejected' && compareImages(name, image) === 0,
  );
}
