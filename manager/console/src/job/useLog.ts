// Follows a log through the plugin, which reads it as `kubectl kferry logs -f` does.
import { useEffect, useState } from "react";
import { ApiError, get, problemOf, send, type Input } from "../api/client";
import type { LogPiece, Problem } from "../api/types";

const MOST_CHARACTERS = 400_000;

export interface Log {
  text: string;
  remark?: string;
  ended?: boolean;
  problem?: Problem;
}

const pause = (milliseconds: number) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** As a terminal would leave it: without colours, and with only the last state of a progress bar. */
export function plainText(raw: string): string {
  return (
    raw
      // eslint-disable-next-line no-control-regex -- they begin with the escape character
      .replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, "")
      .split("\n")
      .map((line) => line.split("\r").findLast(Boolean) ?? "")
      .join("\n")
  );
}

async function read(input: Input, signal: AbortSignal, show: (log: Log) => void) {
  const { id } = await send<{ id: string }>("log", input);
  const close = () => void send("log", { id }, "DELETE").catch(() => {});
  addEventListener("pagehide", close);
  try {
    const decoder = new TextDecoder();
    for (let text = "", offset = 0; !signal.aborted; await pause(400)) {
      const piece = await get<LogPiece>("log", { id, offset: String(offset) }, signal);
      if (piece.error) throw new ApiError(piece.error.kind, piece.error.message);
      const bytes = Uint8Array.from(atob(piece.data), (byte) => byte.charCodeAt(0));
      text = ((piece.skipped > 0 ? "" : text) + decoder.decode(bytes, { stream: true })).slice(
        -MOST_CHARACTERS,
      );
      offset = piece.next;
      if (text || piece.remark || piece.ended)
        show({ text, remark: piece.remark, ended: piece.ended });
      if (piece.ended) return;
    }
  } finally {
    removeEventListener("pagehide", close);
    close();
  }
}

export function useLog({ namespace = "", workload = "", pod = "", container = "" }: Input): Log {
  const [log, setLog] = useState<Log>({ text: "" });
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    const follow = async () => {
      for (; !signal.aborted; await pause(3000)) {
        try {
          return await read({ namespace, workload, pod, container }, signal, setLog);
        } catch (error) {
          const problem = problemOf(error);
          if (!signal.aborted) setLog(({ text }) => ({ text, problem }));
          if (problem.kind !== "Unavailable" && problem.kind !== "Stopped") return;
        }
      }
    };
    void follow();
    return () => controller.abort();
  }, [namespace, workload, pod, container]);
  return log;
}
