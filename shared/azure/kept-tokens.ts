import type { AccessToken, TokenCredential } from '@azure/core-auth';
import { MINUTE_MS } from '../model/time.js';
import type { Clock } from '../ports.js';

const RENEW_BEFORE_MS = 2 * MINUTE_MS;

/** Caches tokens, because the Azure CLI's credential would otherwise start `az` for every request to a cluster. */
export function keepTokens(credential: TokenCredential, clock: Pick<Clock, 'nowMs'>): TokenCredential {
  const tokens = new Map<string, AccessToken | null>();
  return {
    async getToken(scopes, options): Promise<AccessToken | null> {
      const key = String(scopes);
      const kept = tokens.get(key);
      if (kept && kept.expiresOnTimestamp - clock.nowMs() > RENEW_BEFORE_MS) return kept;
      const token = await credential.getToken(scopes, options);
      tokens.set(key, token);
      return token;
    },
  };
}
