/** The tables and views of one archive's database. */
export interface Catalog {
  /** Undefined where there is none of that name. */
  load(name: string): Promise<CatalogTable | undefined>;
}

export interface CatalogTable {
  location?: string;
  parameters: Record<string, string>;
  /** Of a view. */
  viewText?: string;
  /** Changes these, and keeps all else. `moved` says that the table has changed since it was loaded, and is left so. */
  update(change: Partial<Pick<CatalogTable, 'parameters' | 'viewText'>>): Promise<'written' | 'moved'>;
}
