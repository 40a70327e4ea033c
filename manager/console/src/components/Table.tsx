import {
  flexRender,
  getCoreRowModel,
  getSortedRowModel,
  useReactTable,
  type ColumnDef,
  type Header,
  type Row,
  type RowData,
  type SortingState,
} from "@tanstack/react-table";
import { ArrowDown, ArrowUp } from "lucide-react";

declare module "@tanstack/react-table" {
  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- it must repeat the parameters
  interface ColumnMeta<TData extends RowData, TValue> {
    className: string;
  }
}

export function HeaderCell<T>({ header }: { header: Header<T, unknown> }) {
  const { column } = header;
  const sorted = column.getIsSorted();
  const name = flexRender(column.columnDef.header, header.getContext());
  return (
    <th
      scope="col"
      className={column.columnDef.meta?.className}
      aria-sort={sorted ? (sorted === "asc" ? "ascending" : "descending") : undefined}
    >
      {column.getCanSort() ? (
        <button onClick={column.getToggleSortingHandler()}>
          {name}
          {sorted === "asc" && <ArrowUp size={12} />}
          {sorted === "desc" && <ArrowDown size={12} />}
        </button>
      ) : (
        name
      )}
    </th>
  );
}

export function Cells<T>({ row }: { row: Row<T> }) {
  return row.getVisibleCells().map((cell) => (
    <td key={cell.id} className={cell.column.columnDef.meta?.className}>
      {flexRender(cell.column.columnDef.cell, cell.getContext())}
    </td>
  ));
}

/** For a short list. A column with an accessor can be sorted by. */
export function Table<T>({
  label,
  rows,
  columns,
  sorting = [],
}: {
  label: string;
  rows: T[];
  columns: ColumnDef<T>[];
  sorting?: SortingState;
}) {
  const table = useReactTable({
    data: rows,
    columns,
    initialState: { sorting },
    autoResetPageIndex: false,
    getCoreRowModel: getCoreRowModel(),
    getSortedRowModel: getSortedRowModel(),
  });
  return (
    <div className="table-scroll">
      <table aria-label={label}>
        <thead>
          <tr>
            {table.getFlatHeaders().map((header) => (
              <HeaderCell key={header.id} header={header} />
            ))}
          </tr>
        </thead>
        <tbody>
          {table.getRowModel().rows.map((row) => (
            <tr key={row.id}>
              <Cells row={row} />
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
