import type { Environment } from '../../charts/schema/environment';
import { ApiError } from '../kubernetes/api';
import type { Session } from '../session/session';
import type { Finding } from './finding';

/** ValidatingAdmissionPolicy is served as v1 from this minor version on. */
const POLICIES_SINCE = 30;

/** A version that cannot be read is no finding: the API server then judges the policies itself. */
export async function versionFindings(
  { api }: Pick<Session, 'api'>,
  { admissionPolicy }: Environment,
): Promise<Finding[]> {
  if (!admissionPolicy) return [];
  const version = await api.version().catch((error: unknown) => {
    if (error instanceof ApiError) return '';
    throw error;
  });
  if (!(Number(/^v1\.(\d+)/.exec(version)?.[1]) < POLICIES_SINCE)) return [];
  return [
    {
      code: 'KubernetesTooOld',
      path: 'admissionPolicy',
      object: 'the API server',
      cause: `the admission policies that guard data need Kubernetes 1.${POLICIES_SINCE}`,
      evidence: [`its version is ${version}`],
      fix: 'upgrade the cluster, or set "admissionPolicy: false" to go without those guards',
    },
  ];
}
