// The JSON door's requests and replies, derived from the TypeScript client's generated types.

import type * as proto from "../../../client-ts/src/gen/index.recalld.v1.js";

type Snake<Name> = Name extends `${infer First}${infer Rest}`
  ? `${First extends Lowercase<First> ? First : `_${Lowercase<First>}`}${Snake<Rest>}`
  : "";

type Reply<T> = T extends readonly (infer Entry)[]
  ? Reply<Entry>[]
  : T extends object
    ? string extends keyof T
      ? T
      : { [Name in keyof T as Snake<Name>]: Reply<T[Name]> }
    : T;

type Loose<T> = T extends readonly (infer Entry)[]
  ? Loose<Entry>[]
  : T extends object
    ? { [Name in keyof T]?: Name extends "update_mask" ? string : Loose<T[Name]> }
    : T;

type Methods = proto.MemoryServiceDefinition["methods"];
type Calls = { [Name in keyof Methods as Snake<Name>]: Methods[Name] };

export type Call = keyof Calls;
export type Request<Name extends Call> = Loose<Reply<ReturnType<Calls[Name]["requestType"]["decode"]>>>;
export type Response<Name extends Call> = Reply<ReturnType<Calls[Name]["responseType"]["decode"]>>;

export type Category = proto.Category;
export type Change = Reply<proto.Change>;
export type Filter = Loose<Reply<proto.Filter>>;
export type Hit = Reply<proto.Hit>;
export type Memory = Reply<proto.Memory>;
export type Message = Reply<proto.Message>;
export type ReviewItem = Reply<proto.ReviewItem>;
export type Scope = Loose<Reply<proto.Scope>>;
export type Settings = Reply<proto.Settings>;
export type Status = proto.Status;
