/** Reads a duration of host.json, such as `00:05:00` or `00:00:00.500`. */
export function timeSpanMs(text: string): number {
  return text.split(':').reduce((total, part) => total * 60 + Number(part), 0) * 1000;
}
