/** Dollars and hours as the API gives them. */
export function rounded(amount: number): number {
  return Number(amount.toFixed(4));
}
