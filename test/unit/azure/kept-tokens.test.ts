import { keepTokens } from '../../../shared/azure/kept-tokens.js';

const MINUTE = 60_000;

it('keeps a token for each scope until shortly before it expires', async () => {
  let nowMs = 0;
  const credential = keepTokens(
    {
      getToken: async (scope) => ({ token: `${scope} at ${nowMs / MINUTE}`, expiresOnTimestamp: nowMs + 60 * MINUTE }),
    },
    { nowMs: () => nowMs },
  );
  const tokenAt = async (minutes: number, scope: string) => {
    nowMs = minutes * MINUTE;
    return (await credential.getToken(scope))?.token;
  };

  expect(await tokenAt(0, 'aks')).toBe('aks at 0');
  expect(await tokenAt(1, 'arm')).toBe('arm at 1');
  expect(await tokenAt(50, 'aks')).toBe('aks at 0');
  expect(await tokenAt(59, 'aks')).toBe('aks at 59');
});
