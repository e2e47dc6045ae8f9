#include "unit.h"

#include "relay/classify.h"
#include "relay/dns.h"
#include "relay/hosts.h"
#include "relay/proxy.h"
#include "relay/tls.h"

#include <stdlib.h>

#define BYTES(literal) ((Text){literal, sizeof(literal) - 1})

static Arena arena;

static void addresses_are_classed_in_every_spelling(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a loopback", "127.0.0.1 127.255.255.255 0.0.0.0 ::1 :: ::ffff:127.0.0.1 ::ffff:7f00:1 64:ff9b::7f00:1 "
                       "2002:7f00:1::"},
        {"a private", "10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 192.168.0.1 fc00:: fdff::1 fec0::1 "
                      "::ffff:10.0.0.1 64:ff9b::10.0.0.1 2002:c0a8:1::1"},
        {"a link-local", "169.254.0.0 169.254.255.255 fe80::1 febf::1 ::ffff:169.254.1.1 2002:a9fe:101::"},
        {"a carrier-grade NAT", "100.64.0.0 100.127.255.255 ::ffff:100.100.0.1"},
        {"a multicast", "224.0.0.1 239.255.255.255 ff02::1 ff0e::1 ::ffff:224.0.0.1"},
        {"a reserved", "0.1.2.3 192.0.0.8 198.18.0.1 198.19.255.255 240.0.0.1 255.255.255.255 ::10.0.0.1 ::2 "
                       "::ffff:0:10.0.0.1 64:ff9b:1::1 2001::1 100::1 4000::1"},
        {"public", "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 169.253.255.255 "
                   "169.255.0.0 172.15.255.255 172.32.0.0 192.167.255.255 192.169.0.0 198.17.255.255 198.20.0.0 "
                   "223.255.255.255 2001:db8::1 2001:200::1 3ffe::1 ::ffff:203.0.113.1 64:ff9b::203.0.113.1"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        StringList texts = list_split(&arena, cases[index][1], " ");
        FOR_EACH (text, texts) {
            Address address;
            assert_true(parse_address(*text, &address));
            const char *kind = address_kind(address);
            assert_string_equal(arena_format(&arena, "%s: %s", *text, kind ? kind : "public"),
                                arena_format(&arena, "%s: %s", *text, cases[index][0]));
        }
    }
}

/* A copy of just that size, so that the sanitizer sees a read past it. */
static Text exactly(Text text, size_t length)
{
    char *copy = memory_or_exit(malloc(length ? length : 1));
    memcpy(copy, text.start, length);
    return (Text){copy, length};
}

static void a_cut_query_is_never_a_question(void **state)
{
    (void)state;
    Text whole = BYTES("\x12\x34\1\0\0\1\0\0\0\0\0\0\3Www\3a.b\0\0\1\0\1");
    for (size_t length = 0; length <= whole.length; length++) {
        Text packet = exactly(whole, length);
        DnsQuery query;
        assert_int_equal(dns_parse(&arena, packet, &query) && !query.problem, length == whole.length);
        if (length == whole.length)
            assert_string_equal(query.name, "www.a?b");
        free((void *)packet.start);
    }
}

static Text hello_with(Text extensions)
{
    Builder hello = {.arena = &arena};
    char length = (char)(extensions.length + 42);
    builder_add(&hello, (Text){(char[]){22, 3, 1, 0, (char)(length + 4), 1, 0, 0, length}, 9});
    builder_add(&hello, (Text){(char[42]){[36] = 2, [41] = 0}, 42});
    hello.bytes[hello.length - 1] = (char)extensions.length;
    builder_add(&hello, extensions);
    return builder_text(&hello);
}

static void a_hello_has_one_name_or_none(void **state)
{
    (void)state;
    Text name;
    Text whole = hello_with(BYTES("\0\x17\0\0\0\0\0\6\0\4\0\0\1a"));
    for (size_t length = 0; length < whole.length; length++) {
        Text part = exactly(whole, length);
        assert_int_equal(read_client_hello(&arena, part, true, &name), HELLO_INCOMPLETE);
        free((void *)part.start);
    }
    assert_true(read_client_hello(&arena, whole, false, &name) == HELLO_READ && text_is(name, "a"));
    assert_true(read_client_hello(&arena, hello_with(BYTES("")), true, &name) == HELLO_READ && !name.length);
    const Text bad[] = {BYTES("\0\0\0\6\0\4\0\0\1a\0\0\0\6\0\4\0\0\1z"), BYTES("\0\0\0\12\0\10\0\0\1a\0\0\1z"),
                        BYTES("\0\0\0\7\0\5\0\0\2a\0"), BYTES("\0\0\0\7\0\4\0\0\1a")};
    for (size_t index = 0; index < COUNT_OF(bad); index++)
        assert_int_equal(read_client_hello(&arena, hello_with(bad[index]), true, &name), HELLO_MALFORMED);
    assert_int_equal(read_client_hello(&arena, BYTES("\x16\1\0\0"), false, &name), HELLO_NOT_TLS);
}

static void no_proxy_takes_names_ranges_and_ports(void **state)
{
    (void)state;
    Proxies proxies = {
        {"proxy"}, {0}, list_split(&arena, "Example.com *.a.test .b.test c.test:81 10.0.0.0/8 ::1", " ")};
    StringList direct = list_split(&arena, "example.com www.example.com x.a.test b.test 10.1.2.3 ::1", " ");
    StringList proxied = list_split(&arena, "badexample.com c.test test 11.0.0.1", " ");
    FOR_EACH (host, direct)
        assert_null(proxy_for(&proxies, *host, 443));
    FOR_EACH (host, proxied)
        assert_non_null(proxy_for(&proxies, *host, 443));
    assert_null(proxy_for(&proxies, "c.test", 81));
}

static void the_hosts_file_gives_every_address_of_a_whole_name(void **state)
{
    (void)state;
    Text table = BYTES("# 192.0.2.9 one.test\n"
                       "192.0.2.1 one.test\tAlias.Test  # 192.0.2.9 two.test\n"
                       "\n"
                       "  2001:db8::1\tONE.test\r\n"
                       "192.0.2.999 one.test bad.test\n"
                       "bare.test\n"
                       "192.0.2.2 someone.test one.test.example.com\n"
                       "192.0.2.3 last.test#no newline");
    static const char *const cases[][2] = {{"one.test", "192.0.2.1 2001:db8::1"},
                                           {"alias.test", "192.0.2.1"},
                                           {"last.test", "192.0.2.3"},
                                           {"localhost", "127.0.0.1"},
                                           {"two.test", ""},
                                           {"bad.test", ""},
                                           {"bare.test", ""},
                                           {"test", ""},
                                           {"192.0.2.1", ""},
                                           {"", ""}};
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        AddressList found = addresses_in_hosts(&arena, table, cases[index][0]);
        StringList expected = list_split(&arena, cases[index][1], " ");
        assert_int_equal(found.count, expected.count);
        for (size_t place = 0; place < found.count; place++) {
            Address address;
            assert_true(parse_address(expected.items[place], &address) && address_equal(address, found.items[place]));
        }
    }
    AddressList listed = addresses_in_hosts(&arena, BYTES("::1 localhost\n"), "localhost");
    assert_true(listed.count == 1 && !address_is_v4(listed.items[0]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_are_classed_in_every_spelling),
        cmocka_unit_test(a_cut_query_is_never_a_question),
        cmocka_unit_test(a_hello_has_one_name_or_none),
        cmocka_unit_test(no_proxy_takes_names_ranges_and_ports),
        cmocka_unit_test(the_hosts_file_gives_every_address_of_a_whole_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
