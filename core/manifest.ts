export type Labels = Readonly<Record<string, string>>;
export type Fields = Readonly<Record<string, unknown>>;

export interface Namespaced {
  readonly name: string;
  readonly namespace: string;
}

export interface ObjectMeta {
  readonly name: string;
  readonly namespace?: string;
  readonly labels?: Labels;
  readonly annotations?: Labels;
  /** Only on a live object that is being deleted. */
  readonly deletionTimestamp?: string;
}

export interface ObjectType {
  readonly apiVersion: string;
  readonly kind: string;
}

export interface Manifest extends ObjectType {
  readonly metadata: ObjectMeta;
  readonly [field: string]: unknown;
}

export interface SecretKey {
  readonly secret: string;
  readonly key: string;
}

export type Immutable<T> = { readonly [Key in keyof T]: Immutable<T[Key]> };

/** An object with these fields of an API type, of which the API server always gives `Present`. */
export type ObjectOf<Type, Present extends keyof Type = never> = Manifest &
  Immutable<
    Omit<Type, 'apiVersion' | 'kind' | 'metadata' | Present> & Required<Pick<Type, Present>>
  >;
