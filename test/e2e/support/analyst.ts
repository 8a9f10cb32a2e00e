import { kubectl } from './cluster';
import { APP_IMAGE } from './project';

/** Starts the pod `client`, whose `PG*` variables lead to a replica as its analytics user. */
export async function startAnalyst(namespace: string, replica: string): Promise<void> {
  const password = { secretKeyRef: { name: `${replica}-creds`, key: 'password' } };
  const env = [
    { name: 'PGHOST', value: replica },
    { name: 'PGUSER', value: 'analytics' },
    { name: 'PGDATABASE', value: 'app' },
    { name: 'PGCONNECT_TIMEOUT', value: '3' },
    { name: 'PGPASSWORD', valueFrom: password },
  ];
  const containers = [{ name: 'client', image: APP_IMAGE, command: ['sleep', 'infinity'], env }];
  const spec = { containers, terminationGracePeriodSeconds: 0 };
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'client' }, spec };
  await kubectl(['-n', namespace, 'create', '-f', '-'], JSON.stringify(pod));
  await kubectl(['-n', namespace, 'wait', '--for=condition=Ready', 'pod/client', '--timeout=5m']);
}
