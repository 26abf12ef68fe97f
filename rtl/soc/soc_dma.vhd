-- SPDX-License-Identifier: Apache-2.0
-- A DMA engine that copies words. While it runs it takes every other address phase.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.soc_pkg.all;

entity soc_dma is
  port (
    clk_i    : in    std_ulogic;
    rst_i    : in    std_ulogic;
    write_i  : in    boolean;
    offset_i : in    unsigned(3 downto 0);
    wdata_i  : in    word_t;
    rdata_o  : out   word_t;
    irq_o    : out   boolean;

    -- The bus, on which its requests win. answer_o is high in their data phases.
    request_o   : out   boolean;
    answer_o    : out   boolean;
    bus_write_o : out   boolean;
    address_o   : out   word_t;
    bus_wdata_o : out   word_t;
    ready_i     : in    boolean;
    bus_rdata_i : in    word_t;
    error_i     : in    boolean
  );
end entity soc_dma;

architecture rtl of soc_dma is

  constant SOURCE_OFFSET      : natural := 16#0#;
  constant DESTINATION_OFFSET : natural := 16#4#;
  constant WORDS_OFFSET       : natural := 16#8#;
  constant STATUS_OFFSET      : natural := 16#C#;

  signal source      : word_t;
  signal destination : word_t;
  signal words       : word_t;
  signal busy        : boolean;
  signal done        : boolean;
  signal failed      : boolean;

  signal request : boolean;
  signal answer  : boolean;
  signal writing : boolean;
  signal carried : word_t;

begin

  regs : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      if (write_i and not busy) then
        source      <= wdata_i(31 downto 2) & "00" when offset_i = SOURCE_OFFSET;
        destination <= wdata_i(31 downto 2) & "00" when offset_i = DESTINATION_OFFSET;
        if (offset_i = WORDS_OFFSET or offset_i = STATUS_OFFSET) then
          done   <= offset_i = WORDS_OFFSET and wdata_i = 0;
          failed <= false;
        end if;
        if (offset_i = WORDS_OFFSET) then
          words   <= wdata_i;
          busy    <= wdata_i /= 0;
          request <= wdata_i /= 0;
          writing <= false;
        end if;
      end if;
      if (busy and ready_i) then
        request <= answer;
        answer  <= request;
        if (answer) then
          writing <= not writing;
          carried <= bus_rdata_i;
          if (writing and not error_i) then
            source      <= source + 4;
            destination <= destination + 4;
            words       <= words - 1;
          end if;
          if (error_i or (writing and words = 1)) then
            request <= false;
            busy    <= false;
            done    <= true;
            failed  <= error_i;
          end if;
        end if;
      end if;
      if (rst_i = '1') then
        source      <= ZERO;
        destination <= ZERO;
        words       <= ZERO;
        busy        <= false;
        done        <= false;
        failed      <= false;
        request     <= false;
        answer      <= false;
      end if;
    end if;
  end process regs;

  rdata_o <= source when offset_i = SOURCE_OFFSET else
             destination when offset_i = DESTINATION_OFFSET else
             words when offset_i = WORDS_OFFSET else
             ZERO(31 downto 3) & to_logic(failed) & to_logic(done) & to_logic(busy);

  irq_o       <= done;
  request_o   <= request;
  answer_o    <= answer;
  bus_write_o <= writing;
  address_o   <= destination when writing else source;
  bus_wdata_o <= carried;

end architecture rtl;
