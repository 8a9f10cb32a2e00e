export interface Condition {
  readonly type: string;
  readonly status: string;
  readonly reason?: string;
  readonly message?: string;
  readonly lastTransitionTime?: string;
}

export interface HasConditions {
  readonly status?: { readonly conditions?: readonly Condition[] };
}

export function condition(object: HasConditions, type: string): Condition | undefined {
  return object.status?.conditions?.find((item) => item.type === type);
}
