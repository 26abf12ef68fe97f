-- SPDX-License-Identifier: Apache-2.0
-- A two-way write-through cache for code and data, with lines of four words.
--
-- It decides which reads wait for a line fill. It holds tags and no copy of the data, because
-- main RAM can answer in one cycle and is slow only by the wait_states setting. So it is always
-- coherent with DMA.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.soc_pkg.all;

entity soc_cache is
  generic (
    RAM_ADDRESS_BITS : positive;
    SET_BITS         : positive := 7
  );
  port (
    clk_i : in    std_ulogic;
    rst_i : in    std_ulogic;
    -- Zero evicts the least recently used line; any other value seeds random eviction.
    seed_i : in    word_t;
    -- Makes the next lookup empty the cache, one set a cycle, and restart from the seed.
    flush_i : in    boolean;

    lookup_i  : in    boolean;
    address_i : in    word_t;
    -- From the cycle after a lookup: it cannot end yet; it missed, and the fill starts. The next
    -- lookup must be at least two cycles after a miss.
    stall_o : out   boolean;
    miss_o  : out   boolean
  );
end entity soc_cache;

architecture rtl of soc_cache is

  constant LINE_BITS : positive := 4;
  constant TAG_LOW   : positive := LINE_BITS + SET_BITS;

  -- The top bit says that the line is valid.

  subtype tag_t is unsigned(RAM_ADDRESS_BITS - TAG_LOW downto 0);

  subtype set_t is unsigned(SET_BITS - 1 downto 0);

  function xorshift (state : word_t) return word_t is
    constant FIRST  : word_t := state xor shift_left(state, 13);
    constant SECOND : word_t := FIRST xor shift_right(FIRST, 17);
  begin
    return SECOND xor shift_left(SECOND, 5);
  end function xorshift;

  signal checking : boolean;
  signal filling  : boolean;
  signal stale    : boolean;
  signal sweeping : boolean;
  signal swept    : set_t;
  signal random   : word_t;
  signal tag      : tag_t;
  signal set      : set_t;

  signal tag0        : tag_t;
  signal tag1        : tag_t;
  signal oldest      : unsigned(0 downto 0);
  signal hit         : boolean;
  signal miss        : boolean;
  signal victim      : std_ulogic;
  signal written_set : set_t;
  signal written_tag : tag_t;
  signal next_oldest : unsigned(0 downto 0);

begin

  hit  <= (tag0 = tag or tag1 = tag) and not stale when checking else false;
  miss <= (checking and not hit and not stale) or (sweeping and swept = 2 ** SET_BITS - 1);

  victim      <= oldest(0) when seed_i = 0 else random(31);
  written_set <= swept when sweeping else set;
  written_tag <= (others => '0') when sweeping else tag;

  next_oldest(0) <= '0' when sweeping else
                    not victim when filling else
                    to_logic(tag0 = tag);

  regs : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      checking <= lookup_i;
      filling  <= miss;
      if (lookup_i) then
        tag <= '1' & address_i(RAM_ADDRESS_BITS - 1 downto TAG_LOW);
        set <= address_i(TAG_LOW - 1 downto LINE_BITS);
      end if;
      if (checking and stale) then
        stale    <= false;
        sweeping <= true;
        random   <= seed_i;
      elsif (sweeping or filling) then
        sweeping <= sweeping and not miss;
        random   <= xorshift(random);
      end if;
      swept <= swept + 1 when sweeping;
      if (flush_i) then
        stale <= true;
      end if;
      if (rst_i = '1') then
        checking <= false;
        filling  <= false;
        stale    <= true;
        sweeping <= false;
        swept    <= (others => '0');
      end if;
    end if;
  end process regs;

  way0 : entity work.soc_ram(rtl)
    generic map (ADDRESS_BITS => SET_BITS, DATA_BITS => tag_t'length)
    port map (
      clk_i => clk_i, write_i => sweeping or (filling and victim = '0'),
      write_address_i => written_set, data_i => written_tag,
      read_i => lookup_i, read_address_i => address_i(TAG_LOW - 1 downto LINE_BITS), data_o => tag0
    );

  way1 : entity work.soc_ram(rtl)
    generic map (ADDRESS_BITS => SET_BITS, DATA_BITS => tag_t'length)
    port map (
      clk_i => clk_i, write_i => sweeping or (filling and victim = '1'),
      write_address_i => written_set, data_i => written_tag,
      read_i => lookup_i, read_address_i => address_i(TAG_LOW - 1 downto LINE_BITS), data_o => tag1
    );

  -- Which way is older. A sweep's last set may be read unswept, when either way will do.
  ages : entity work.soc_ram(rtl)
    generic map (ADDRESS_BITS => SET_BITS, DATA_BITS => 1)
    port map (
      clk_i => clk_i, write_i => sweeping or filling or hit,
      write_address_i => written_set, data_i => next_oldest,
      read_i => miss, read_address_i => set, data_o => oldest
    );

  stall_o <= (checking and not hit) or sweeping;
  miss_o  <= miss;

end architecture rtl;
