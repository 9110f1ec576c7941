/** The entries of a listing, whose pages are fetched as they are reached. Each iteration starts again. */
export class Listing<Entry> implements AsyncIterable<Entry> {
  readonly #fetch: (pageToken: string | undefined) => Promise<Page<Entry>>;

  constructor(fetch: (pageToken: string | undefined) => Promise<Page<Entry>>) {
    this.#fetch = fetch;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Entry, void, undefined> {
    for await (const page of this.pages()) yield* page.entries;
  }

  async *pages(): AsyncGenerator<Page<Entry>, void, undefined> {
    let token: string | undefined;
    do {
      const page = await this.#fetch(token);
      token = page.nextPageToken;
      yield page;
    } while (token);
  }

  async toArray(): Promise<Entry[]> {
    const entries = [];
    for await (const entry of this) entries.push(entry);
    return entries;
  }
}

export interface Page<Entry> {
  entries: Entry[];
  /** Give it as `pageToken` to go on from here. Empty on the last page. */
  nextPageToken: string;
}
