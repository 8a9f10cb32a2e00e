// Upstream's ports, as the pods listen on them.

export const WEBHOOK_PORTS = { operator: 9443, certManager: 10250 } as const;
export const METRICS_PORTS = { instance: 9187, pooler: 9127, operator: 8080, certManager: 9402 };

/** Where an instance answers the operator, and the other instances when they suspect isolation. */
export const INSTANCE_STATUS_PORT = 8000;
