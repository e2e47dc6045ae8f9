/* Added to the linker's own script; see relocation.h. This section lies within RELRO, before our own tables. */
SECTIONS
{
    .openssl.rel.ro : {
        HIDDEN(openssl_tables = .);
        *libssl.a:*(.data.rel.ro .data.rel.ro.*)
        *libcrypto.a:*(.data.rel.ro .data.rel.ro.*)
        HIDDEN(openssl_tables_end = .);
    }

    /* This would ask the processor for its features at every start. OpenSSL does so again when it is initialised. */
    /DISCARD/ : { *libcrypto.a:*(.init) }
}
INSERT BEFORE .data.rel.ro;
