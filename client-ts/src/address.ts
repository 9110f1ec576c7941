/** Reads a daemon's address, and opens channels to it for `Connection`. */

import { readFileSync } from "node:fs";
import { BlockList, isIP } from "node:net";
import { resolve } from "node:path";
import { checkServerIdentity } from "node:tls";

import { type ChannelOptions, Client as Channel, credentials } from "@grpc/grpc-js";

import { invalid } from "./errors.js";

const OPTIONS: ChannelOptions = {
  "grpc.max_receive_message_length": -1,
  // The shared pool would hand a new channel the old one's wait between attempts to connect.
  "grpc.use_local_subchannel_pool": 1,
  // Only `Attempts` knows which requests may be sent twice.
  "grpc.enable_retries": 0,
  "grpc.service_config_disable_resolution": 1,
  "grpc.enable_channelz": 0,
  // Pings go out only during a call, and end a stream whose daemon has vanished.
  "grpc.keepalive_time_ms": 60_000,
};

const THIS_MACHINE = new BlockList();
THIS_MACHINE.addSubnet("127.0.0.0", 8);
THIS_MACHINE.addAddress("0.0.0.0");
THIS_MACHINE.addSubnet("::", 127, "ipv6");

/** A function that opens a new channel to `address`. It checks the address, and reads the CA's file, at once. */
export function dialler(address: string, tlsCa: string | undefined): () => Channel {
  const socket = /^unix:(?:\/\/(?=\/))?(.+)$/.exec(address)?.[1];
  if (socket !== undefined) {
    const target = `unix:${resolve(socket)}`;
    return () => new Channel(target, credentials.createInsecure(), OPTIONS);
  }
  const { hostname, port, secure } = endpoint(address);
  const host = hostname.replace(/^\[|\]$/g, "");
  const options: ChannelOptions = { ...OPTIONS, "grpc.enable_http_proxy": isThisMachine(host) ? 0 : 1 };
  // grpc-js would send an IP address as the TLS server name, which Node refuses from version 25.
  if (secure && isIP(host)) {
    options["grpc.ssl_target_name_override"] = "recalld.invalid";
    options["grpc.default_authority"] = `${hostname}:${port}`;
  }
  const security = secure ? tls(host, tlsCa) : credentials.createInsecure();
  return () => new Channel(`dns:${hostname}:${port}`, security, options);
}

function endpoint(address: string): { hostname: string; port: string; secure: boolean } {
  const [, scheme, host, port] = /^(?:(https?):\/\/)?(\[[^\]]+\]|[^\s:/@?#]+)(?::(\d+))?\/?$/i.exec(address) ?? [];
  const secure = scheme?.toLowerCase() === "https";
  const url = `http://${host ?? ""}:${port ?? ""}`;
  if (!(scheme ?? port) || !URL.canParse(url)) {
    // It is not quoted, since a URL can hold a password.
    throw invalid("address", "must be HOST:PORT, http://HOST:PORT, https://HOST:PORT or unix:PATH");
  }
  return { hostname: new URL(url).hostname, port: port ?? (secure ? "443" : "80"), secure };
}

function isThisMachine(host: string): boolean {
  return /(^|\.)localhost\.?$/.test(host) || THIS_MACHINE.check(host, isIP(host) === 6 ? "ipv6" : "ipv4");
}

function tls(host: string, tlsCa: string | undefined): ReturnType<typeof credentials.createSsl> {
  let roots = null;
  try {
    if (tlsCa) roots = readFileSync(tlsCa);
  } catch (error) {
    throw invalid("tlsCa", `must name a PEM file (${String(error)})`);
  }
  return credentials.createSsl(roots, null, null, {
    checkServerIdentity: (_, certificate) => checkServerIdentity(host, certificate),
  });
}
