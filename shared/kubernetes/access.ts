import pLimit from 'p-limit';
import { z } from 'zod';
import type { KubernetesNeed } from '../model/kubernetes-role.js';
import { type KubernetesApi, pathOf } from './api.js';

const API_VERSION = 'authorization.k8s.io/v1';
const REVIEWS_AT_ONCE = 8;

const review = z.object({ status: z.object({ allowed: z.boolean() }) });

/** The needs that RBAC denies. Any signed-in user may ask for such a review. */
export async function findDenied(api: KubernetesApi, needs: readonly KubernetesNeed[]): Promise<KubernetesNeed[]> {
  const allowed = await pLimit(REVIEWS_AT_ONCE).map(needs, async (resourceAttributes) => {
    const question = { apiVersion: API_VERSION, kind: 'SelfSubjectAccessReview', spec: { resourceAttributes } };
    const { body } = await api.request('POST', `/apis/${API_VERSION}/selfsubjectaccessreviews`, question);
    return review.parse(body).status.allowed;
  });
  return needs.filter((_, index) => !allowed[index]);
}

export async function findMissingCrds(api: KubernetesApi): Promise<string[]> {
  const kinds = ['NodePool', 'AKSNodeClass'] as const;
  const replies = await Promise.all(
    kinds.map((kind) => api.request('GET', `${pathOf(kind)}?limit=1`, undefined, [404])),
  );
  return kinds.filter((_, index) => replies[index]?.status === 404);
}
