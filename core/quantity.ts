const KUBERNETES_UNITS: Readonly<Record<string, number>> = {
  m: 1e-3,
  '': 1,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  P: 1e15,
  E: 1e18,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
  Pi: 2 ** 50,
  Ei: 2 ** 60,
};

const POSTGRES_UNITS: Readonly<Record<string, number>> = {
  B: 1,
  kB: 2 ** 10,
  MB: 2 ** 20,
  GB: 2 ** 30,
  TB: 2 ** 40,
};

function scale(text: string, units: Readonly<Record<string, number>>): number | undefined {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([a-zA-Z]{0,2})$/.exec(text) ?? [];
  const factor = units[unit];
  return amount && factor ? Number(amount) * factor : undefined;
}

/** A Kubernetes quantity in bytes or cores. */
export function quantity(text: string | number | undefined): number | undefined {
  const given = String(text);
  if (/^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$/.test(given)) return Number(given);
  return given.includes(' ') ? undefined : scale(given, KUBERNETES_UNITS);
}

/** A PostgreSQL memory setting in bytes. A bare number counts in the setting's own unit. */
export function postgresBytes(text: string | undefined, bareUnit: number): number | undefined {
  return text === undefined ? undefined : scale(text, { ...POSTGRES_UNITS, '': bareUnit });
}

/** The unit of `shared_buffers`. */
export const PAGE_BYTES = 8192;

type Amounts = Readonly<Record<string, string | number | undefined>>;

interface Excess {
  readonly resource: string;
  readonly request?: string | number;
  readonly fault: string;
}

export function requestsOverLimits(given: { requests?: Amounts; limits?: Amounts }): Excess[] {
  return Object.entries(given.requests ?? {}).flatMap(([resource, request]) => {
    const limit = given.limits?.[resource];
    const fault = `is above its limit of ${limit}; lower it, or raise the limit`;
    return (quantity(request) ?? 0) > (quantity(limit) ?? NaN)
      ? [{ resource, request, fault }]
      : [];
  });
}
