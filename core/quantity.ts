const KUBERNETES_UNITS: Readonly<Record<string, number>> = {
  m: 1e-3,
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

/** A Kubernetes quantity in bytes or cores. */
export function quantity(text: string | number | undefined): number | undefined {
  const given = String(text);
  if (/^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$/.test(given)) return Number(given);
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)([a-zA-Z]{1,2})$/.exec(given) ?? [];
  const factor = KUBERNETES_UNITS[unit];
  return factor && Number(amount) * factor;
}

/** Rounds up to a whole Gi, or to a whole Mi below that. */
export function asSize(bytes: number): string {
  return bytes > 2 ** 30 ? `${Math.ceil(bytes / 2 ** 30)}Gi` : `${Math.ceil(bytes / 2 ** 20)}Mi`;
}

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
