// The way back from a job to the list, with the filters that it had.
import { useEffect } from "react";

let search = "";

export const listAddress = () => (search ? `/jobs?${search}` : "/jobs");

export function useRememberedAddress(params: URLSearchParams) {
  useEffect(() => {
    search = params.toString();
  }, [params]);
}
