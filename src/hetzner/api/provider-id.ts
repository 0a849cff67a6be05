export interface ServerRef {
  kind: 'cloud' | 'robot';
  id: number;
}

/** Reads `hcloud://ID`, `hrobot://NUMBER` or `hcloud://bm-NUMBER`. */
export function parseProviderId(providerId: string | undefined): ServerRef | undefined {
  const [, prefix, digits] =
    /^(hcloud:\/\/bm-|hrobot:\/\/|hcloud:\/\/)([1-9]\d*)$/.exec(providerId ?? '') ?? [];
  const id = Number(digits);
  if (!Number.isSafeInteger(id)) return undefined;
  return { kind: prefix === 'hcloud://' ? 'cloud' : 'robot', id };
}
